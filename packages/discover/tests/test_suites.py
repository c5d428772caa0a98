import json
import subprocess

import pytest

from miyabi_discover import find_toolchain
from support.cli import miyabi
from support.repos import Repo

TEST = "def test_it():\n    assert True\n"
PROJECT = '[project]\nname = "calc"\nversion = "1"\n'
PYTEST = 'PATH="$PWD/.venv/bin:$PATH" python -m pytest'
WORKSPACE = f"{PROJECT}[tool.uv.workspace]\nmembers = ['packages/*']\n"


@pytest.fixture
def find(tmp_path):
    def run(files):
        Repo(tmp_path, {}).write(files)
        return find_toolchain(tmp_path).suites

    return run


def package(scripts, **fields):
    return json.dumps({"devDependencies": {"x": "1"}, "scripts": scripts, **fields})


def node_project(folder, **fields):
    return {f"{folder}/package.json": package({"test": "mocha"}, **fields), f"{folder}/test/it.js": ""}


def python_project(folder):
    return {
        f"{folder}/pyproject.toml": f"{PROJECT}dependencies = ['six']",
        f"{folder}/tests/test_it.py": TEST,
    }


def commands(suites):
    return [(one.dir, one.test and one.test.command) for one in suites]


def workflow(*steps, name="test", **job):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {name: {"steps": steps, **job}}})}


def test_requirements_with_hashes_are_installed_by_themselves(find):
    files = {
        "setup.py": "setup()",
        "requirements.txt": "pytest==8.0.0 --hash=sha256:00",
        "tests/test_it.py": TEST,
    }
    [suite] = find(files)
    assert [step.partition("install ")[2] for step in suite.setup.command.split(" && ")[1:]] == [
        "-r requirements.txt",
        "-e .",
    ]


def test_each_ecosystem_of_the_root_is_a_suite(find):
    suites = find({"go.mod": "module x", "package.json": package({"test": "mocha"})})
    assert commands(suites) == [(".", "npm test"), (".", "go test ./...")]


def test_projects_in_subfolders_name_their_files_from_the_root(find):
    suites = find(python_project("backend") | node_project("frontend") | {".nvmrc": "22"})
    assert commands(suites) == [("backend", PYTEST), ("frontend", "npm test")]
    assert suites[0].setup.source == "backend/pyproject.toml"
    assert suites[1].lockfiles == (".nvmrc", "frontend/package.json")
    assert suites[1].bin == (".miyabi-tools/node-22/node_modules/.bin",)
    assert "--prefix ../.miyabi-tools/node-22 node@22" in suites[1].setup.command


@pytest.mark.parametrize(
    "files",
    [
        *map(
            node_project, ["docs", "examples/a", "test/fixtures/a", "vendor/a", "node_modules/a", ".cache/a"]
        ),
        {"web/package.json": package({"test": "jest", "lint": "eslint"})},
        {"tool/go.mod": "module x", "fuzz/Cargo.toml": "", "fuzz/src/a.rs": "#[test]"},
        node_project("lib") | {".gitmodules": '[submodule "lib"]\r\n\tpath = lib\r\n'},
    ],
)
def test_side_projects_and_projects_without_tests_are_no_suites(find, files):
    assert find(files) == ()


def test_a_subfolder_with_its_own_lock_is_left_out_of_the_roots_tests(find):
    files = python_project(".") | python_project("plugin")
    assert commands(find(files)) == [(".", PYTEST)]
    assert commands(find({"plugin/uv.lock": ""})) == [(".", f"{PYTEST} --ignore=plugin"), ("plugin", PYTEST)]


@pytest.mark.parametrize("script", ["vitest", "npm test --workspaces -- --ci", "mocha packages/*/test"])
def test_a_root_test_that_covers_the_members_is_the_only_suite(find, script):
    root = {"package.json": package({"test": script}, workspaces=["packages/*"])}
    assert commands(find(root | node_project("packages/a"))) == [(".", "npm test")]


@pytest.mark.parametrize(
    ("root", "member", "expected"),
    [
        ("npm test --workspaces", "jest --watch", [(".", None), ("packages/a", "jest")]),
        ("npm test -w other", "jest", [(".", "npm test"), ("packages/a", "npm test")]),
        ("npm test --workspaces", "playwright test", []),
    ],
)
def test_a_root_test_does_not_stand_for_a_member_that_it_cannot_run(find, root, member, expected):
    files = {"package.json": package({"test": root}, workspaces=["packages/*"]), "packages/a/a.test.js": ""}
    assert commands(find(files | {"packages/a/package.json": package({"test": member})})) == expected


def test_members_share_the_set_up_and_build_what_they_import(find):
    built = {"main": "dist/index.js", "scripts": {"build": "tsc"}}
    suites = find(
        {
            "package.json": package({}),
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n  - '!packages/old'\n  - examples/*",
            "packages/base/package.json": json.dumps({"name": "base", **built}),
            "packages/core/package.json": json.dumps(
                {"name": "core", "dependencies": {"base": "*"}, **built}
            ),
            **node_project("packages/app", dependencies={"core": "*"}),
            **node_project("examples/one"),
        }
    )
    test = "(cd ../base && pnpm run build) && (cd ../core && pnpm run build) && pnpm run test"
    assert commands(suites) == [(".", None), ("packages/app", test)]
    assert (bool(suites[0].setup), suites[1].setup, suites[1].bin) == (True, None, suites[0].bin)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("[tool.pytest.ini_options]\ntestpaths = ['packages/*/tests']", [(".", PYTEST)]),
        ("", [(".", None), ("packages/a", PYTEST.replace("/.venv", "/../../.venv"))]),
    ],
)
def test_a_uv_workspace_is_tested_from_the_root_if_that_configures_pytest(find, settings, expected):
    suites = find({"pyproject.toml": WORKSPACE + settings} | python_project("packages/a"))
    assert commands(suites) == expected
    assert suites[0].setup.command.endswith("--all-packages && uv pip install --python .venv pytest")


def test_go_modules_are_tested_apart_unless_a_workspace_joins_them(find):
    files = {"go.mod": "module x", "api/go.mod": "module y", "api/a_test.go": ""}
    assert commands(find(files)) == [(".", "go test ./..."), ("api", "go test ./...")]
    work = {"go.work": "go 1.22\n\nuse (\n\t.\n\t./api // the client\n)\n"}
    assert commands(find(work)) == [(".", "go test ./... ./api/...")]


def test_a_cargo_workspace_is_one_suite(find):
    files = {
        "rs/Cargo.toml": "[workspace]\nmembers = ['a']",
        "rs/a/Cargo.toml": "",
        "rs/a/src/lib.rs": "#[test]",
    }
    assert commands(find(files)) == [("rs", "cargo test --workspace --no-fail-fast")]


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        (
            {"test": "xo && tsc --noEmit && vitest run --coverage"},
            ["vitest run --coverage", "xo", "tsc --noEmit"],
        ),
        ({"test": "tsc && mocha -g 'a && b'"}, ["npm test", None, None]),
        ({"test": "npm run lint && tsc && ava", "lint": "./lint.sh"}, ["tsc && ava", "npm run lint", None]),
        ({"test": "eslint . && ava", "lint": "eslint ."}, ["ava", "npm run lint", None]),
        ({"pretest": "standard --fix", "test": "tap", "posttest": "tsd"}, ["tap", "standard", "tsd"]),
        ({"test": "rollup -c && ava && tsd"}, ["rollup -c && ava", None, "rollup -c && tsd"]),
        (
            {"test": "run-s test:*", "test:style": "prettier -c .", "test:unit": "jest"},
            ["npm run test:unit", "npm run test:style", None],
        ),
        (
            {"test": "jest --watchAll -u", "lint": "eslint --fix . && prettier -w ."},
            ["jest", "eslint . && prettier --check .", None],
        ),
        ({"test": "jest --watchAll=false"}, ["npm test", None, None]),
        ({"test": "cd app && eslint . && jest"}, ["npm test", None, None]),
        ({"test": "npm test"}, ["npm test", None, None]),
        ({"test": "xo"}, [None, "npm test", None]),
    ],
)
def test_lint_and_type_checks_move_out_of_the_test_script(find, scripts, expected):
    (suite,) = find({"package.json": package(scripts)})
    assert [found and found.command for found in (suite.test, suite.lint, suite.types)] == expected


def test_a_step_taken_from_a_script_finds_its_program(find, tmp_path, env):
    files = {"package.json": package({"test": "xo && ava"}), "node_modules/.bin/ava": "#!/bin/sh\necho ran"}
    (suite,) = find(files)
    env["PATH"] = ":".join([*(str(tmp_path / name) for name in suite.bin), env["PATH"]])
    assert subprocess.check_output(suite.test.command, shell=True, cwd=tmp_path, env=env) == b"ran\n"


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({".nvmrc": "\ufeff# Current\r\nlts/iron\r\n"}, ("node", "lts/iron", ".nvmrc")),
        ({".tool-versions": "ruby 3.3.0\nnodejs 22.1.0"}, ("node", "22.1.0", ".tool-versions")),
        (
            {"package.json": package({"test": "x"}, volta={"node": "20.1.0"})},
            ("node", "20.1.0", "package.json"),
        ),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, ("pnpm", "8", "pnpm-lock.yaml")),
        ({"yarn.lock": "__metadata:\r\n  version: 6"}, ("yarn", "3", "yarn.lock")),
        ({"test_it.py": TEST, ".python-version": "3.12.4"}, ("python", "3.12.4", ".python-version")),
        ({"go.mod": "go 1.22\ntoolchain go1.23.1"}, ("go", "1.23.1", "go.mod")),
        ({"Cargo.toml": "", "rust-toolchain": "1.80.0\n"}, ("rust", "1.80.0", "rust-toolchain")),
    ],
)
def test_a_version_names_its_file_which_decides_the_set_up(find, files, version):
    suites = find({"package.json": package({"test": "x"}), **files})
    (suite,) = [one for one in suites if one.versions]
    assert [(one.tool, one.wanted, one.source) for one in suite.versions] == [version]
    assert version[2] in suite.lockfiles


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[base]\ndeps = six  # old\n[testenv]\ndeps =\n {[base]deps}\n py27: mock\n .[fast]"},
        {"tox.toml": "[env_run_base]\ndeps = ['six']\nextras = ['fast']"},
        {"hatch.toml": "[envs.hatch-test]\nextra-dependencies = ['six']\nfeatures = ['fast']"},
    ],
)
def test_tox_and_hatch_supply_test_dependencies(find, files):
    project = f"[build-system]\n{PROJECT}optional-dependencies.fast = ['x']"
    (suite,) = find({"pyproject.toml": project, "test_it.py": TEST, **files})
    assert suite.setup.command.endswith("pip install -e '.[fast]' six pytest")
    assert set(files) < set(suite.lockfiles)


@pytest.mark.parametrize("line", ["uv run --extra pg pytest", "pip install -e '.[docs-theme,pg]'"])
@pytest.mark.parametrize(("services", "wanted"), [({"db": {"image": "postgres"}}, "'.[pg]'"), ({}, ".")])
def test_a_job_with_services_names_the_extras_that_hold_their_clients(find, line, services, wanted):
    project = f"[build-system]\n{PROJECT}dependencies = ['six']\noptional-dependencies.pg = ['psycopg']"
    ci = workflow({"run": line}, services=services)
    (suite,) = find({"pyproject.toml": project, "test_it.py": TEST} | ci)
    assert suite.setup.command.endswith(f"pip install -e {wanted} pytest")


def test_a_workflow_supplies_the_tests_that_no_manifest_names(find):
    steps = {"run": "pip install --user . six"}, {"run": "python run_tests.py \\\n  -v", "env": {"A": "b c"}}
    (suite,) = find(
        workflow(*steps, defaults={"run": {"working-directory": "app"}}) | {"app/run_tests.py": ""}
    )
    assert commands([suite]) == [("app", "export 'A=b c' && python run_tests.py -v")]
    assert suite.setup.command == "python3 -m venv .venv && .venv/bin/python -m pip install -e . six"
    assert suite.bin == ("app/.venv/bin",)


def test_a_workflows_script_runs_in_the_projects_set_up(find):
    (suite,) = find(workflow({"run": "npm run ci:test"}) | {"package.json": package({"ci:test": "mocha"})})
    assert (suite.test.command, suite.setup.source) == ("npm run ci:test", "package.json")


@pytest.mark.parametrize(
    "files",
    [
        workflow({"run": "pytest ${{ matrix.flags }}"}),
        workflow({"run": "sudo true\npytest"}),
        workflow({"run": "npm test && npm publish"}),
        workflow({"run": "pytest"}, name="deploy"),
        workflow({"run": "pytest", "working-directory": ".."}),
        {".gitea/workflows/ci.yml": "jobs: [broken"},
    ],
)
def test_a_workflow_step_that_is_unsafe_or_unresolved_is_not_taken(find, files):
    assert find(files) == ()


def test_the_command_shows_each_suite_and_why(make_repo):
    shown = miyabi(make_repo(node_project("web")), "discover", "--format", "pretty").stdout
    assert "web (node): This folder holds a Node project with tests." in shown
    assert "npm test  (from web/package.json)" in shown


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("npm test --workspaces --if-present", "npm test"),
        ("pnpm -r --parallel run test", "npm test"),
        ("pnpm --filter './packages/*' test", "npm test"),
        ("yarn workspaces foreach -A run test", "npm test"),
        ("bun run --filter '*' test", "npm test"),
        ("turbo run test --continue", "&& turbo run test --filter={}"),
        ("nx run-many -t test", "&& nx run {}:test"),
    ],
)
def test_a_root_that_only_calls_its_members_makes_each_a_suite(find, script, ending):
    root = {"package.json": package({"test": script}, workspaces=["packages/*"])}
    top, *members = find(root | node_project("packages/a", name="a") | node_project("packages/b", name="b"))
    assert (top.test, [one.dir for one in members]) == (None, ["packages/a", "packages/b"])
    assert all(one.test.command.endswith(ending.format(one.dir[-1])) for one in members)


def test_nx_runs_the_targets_that_no_script_names(find):
    files = {"package.json": package({}), "nx.json": '{"plugins": ["@nx/jest"]}', "apps/a/project.json": "{}"}
    assert find(files)[0].test.command.endswith("nx run-many -t test")


def test_a_project_that_no_suite_tests_is_named_with_the_reason(make_repo):
    files = python_project("backend") | node_project("examples") | {"admin/package.json": package({})}
    files |= {"web/package.json": package({"test": "playwright test"}), "web/playwright.config.ts": ""}
    files |= {"backend/tests/requirements.txt": "pytest", "shop/package.json": '{"scripts": {},}'}
    with pytest.raises(json.JSONDecodeError) as fault:
        json.loads(files["shop/package.json"])
    shown = miyabi(make_repo(files), "discover", "--format", "pretty").stdout
    assert [line for line in shown.splitlines() if "left out" in line] == [
        "admin (node) is left out. No tests were found in it.",
        "examples (node) is left out. Its folder is named for docs, examples, fixtures or the like.",
        f"shop (node) is left out. shop/package.json does not parse: {fault.value}.",
        "web (node) is left out. Its tests need a browser.",
    ]


RUFF_HOOK = """
exclude: ^backend/generated/
repos:
  - repo: https://example.com/ruff-pre-commit
    rev: v0.5.1
    hooks: [{id: ruff, args: [--fix, --select=E], exclude: migrations/}]
"""


def test_a_linter_has_the_version_arguments_and_files_of_its_hook(find):
    files = dict.fromkeys(["backend/generated/a.py", "backend/app/migrations/a.py", "backend/app/a.py"], "")
    (suite,) = find(python_project("backend") | files | {".pre-commit-config.yaml": RUFF_HOOK})
    assert "ruff==0.5.1" in suite.setup.command
    assert suite.lint.command.endswith(
        "ruff check --select=E --extend-exclude=.venv,./app/migrations,./generated ."
    )
    assert suite.lint.source == ".pre-commit-config.yaml"


def test_a_checker_has_the_arguments_that_the_workflow_gives_it(find):
    steps = {"run": "uv run ruff check app --output-format=github\nuv run mypy --strict app"}
    (suite,) = find(python_project(".") | {"ruff.toml": "", "mypy.ini": ""} | workflow(steps))
    assert suite.lint.command.endswith("-m ruff check app")
    assert suite.types.command.endswith("-m mypy --strict app")


@pytest.mark.parametrize(("test", "is_skipped"), [("mocha", True), ("cypress run", False)])
def test_cypress_downloads_its_browser_only_for_tests_that_use_it(find, test, is_skipped):
    [suite] = find({"package.json": package({"test": test}, dependencies={"cypress": "13"})})
    assert suite.setup.command.startswith("CYPRESS_INSTALL_BINARY=0 npm install") == is_skipped
