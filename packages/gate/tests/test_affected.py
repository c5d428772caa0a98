"""Which suites of a workspace a change needs."""

import json
import re

import pytest

from miyabi_gate.running.checkout import View, open_checkout
from support.judging import Court


def member(name, source="", **fields):
    manifest = {"name": f"@shop/{name}", "scripts": {"test": "mocha"}, **fields}
    return {f"js/{name}/package.json": json.dumps(manifest), f"js/{name}/test/it.js": source}


SHOP = {
    "package.json": '{"workspaces": ["js/*"], "scripts": {"test": "npm test --workspaces"}}',
    **member("core"),
    "js/web/vitest.config.js": "export default { include: ['../../tests/web/**'] }",
    **member("ui", dependencies={"@shop/core": "*"}),
    **member("web", dependencies={"@shop/ui": "*"}),
    **member("hoisted", "import x from '@shop/ui/button'"),
    **member("client", "require('../../../api/openapi.json')"),
    "api/pyproject.toml": "[project]\nname = 'api'\ndependencies = ['six']",
    "api/openapi.json": "{}",
    "api/test_it.py": "def test_it():\n    pass\n",
    "jobs/requirements.txt": "six",
    "jobs/test_it.py": "def test_it():\n    pass\n",
}
MEMBERS = "js/client js/core js/hoisted js/ui js/web"


@pytest.mark.parametrize(
    ("changed", "tested", "set_up"),
    [
        ("js/web/a.js", "js/web", "."),
        ("js/core/a.js", "js/core js/hoisted js/ui js/web", "."),
        ("jobs/a.py", "jobs", "jobs"),
        ("api/a.py", "api js/client", ". api"),
        ("package.json", MEMBERS, ". api"),
        ("tests/web/a.test.js", "js/web", "."),
        ("tests/helper.js", MEMBERS, ". api"),
        ("Dockerfile", f"api jobs {MEMBERS}", ". api jobs"),
    ],
)
def test_only_what_a_change_can_affect_is_set_up_and_run(make_repo, changed, tested, set_up):
    court = Court(make_repo(SHOP))
    with open_checkout(court.gate, View("the base", court.propose().base)) as checkout:
        checkout.limit_to(court.base, [changed], ["README.md"])
    assert sorted(check.dir for check in checkout.checks.checks) == tested.split()
    assert sorted(check.dir for check in checkout.checks.setups) == set_up.split()


@pytest.mark.parametrize(
    ("changed", "more", "installed"),
    [
        ("js/web/a.js", {}, ". js/core js/ui js/web"),
        ("js/hoisted/a.js", {}, ". js/core js/hoisted js/ui"),
        ("package.json", {}, ""),
        ("js/web/a.js", {".npmrc": "shamefully-hoist=true"}, ""),
        ("js/web/a.js", {"package.json": '{"scripts": {"prepare": "pnpm -r build"}}'}, ""),
        ("js/web/a.js", {"package.json": '{"scripts": {"lint": "eslint ."}}'}, ""),
    ],
)
def test_pnpm_installs_only_the_members_that_are_needed(make_repo, changed, more, installed):
    pnpm = {"package.json": "{}", "pnpm-workspace.yaml": "packages: [js/*]", "pnpm-lock.yaml": ""}
    court = Court(make_repo(SHOP | pnpm | more))
    with open_checkout(court.gate, View("the base", court.propose().base)) as checkout:
        checkout.limit_to(court.base, [changed], [])
    setup = next(one for one in checkout.checks.setups if one.dir == ".")
    assert re.findall(r"--filter=\{(.*?)\}", setup.command) == installed.split()


@pytest.mark.slow
def test_a_front_end_is_not_set_up_for_a_fix_behind_it_and_is_named_if_it_has_no_suite(make_repo):
    tests = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert calc.one() {}\n"
    files = {"calc.py": "def one():\n    return 2\n", "test_calc.py": tests.format("> 0")}
    broken = {"scripts": {"test": "mocha", "preinstall": "exit 1"}, "dependencies": {"x": "file:none"}}
    files |= {"web/package.json": json.dumps(broken), "web/test/it.js": "", "admin/package.json": "{}"}
    court = Court(make_repo(files))
    fix = {"calc.py": "def one():\n    return 1\n", "test_one.py": tests.format("== 1")}
    verdict = court.judge(fix | {"admin/style.css": "a {}"})
    assert (verdict.proof, [check.suite for check in verdict.checks]) == ("proven", ["python"])
    assert "admin has no suite. No tests were found in it." in [one.why for one in verdict.not_seen]
