"""On a machine with no sandbox, only the user's own code runs."""

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_gate import prove
from support.cli import miyabi
from support.forges import hub_fixture
from support.repos import without_sandbox
from support.workshop import workshop_fixture

make_hub, make_shop = hub_fixture("local"), workshop_fixture()


@pytest.fixture
def env(env, tmp_path):
    return without_sandbox(env, tmp_path / "programs")


@pytest.mark.parametrize(
    "command",
    [
        "run 1",
        "run --title New",
        "auto --once",
        "agent run codegen --issue 1",
        "agent run issue --all",
        "agent run review --pr 1",
        "agent run mizusumashi",
    ],
)
def test_work_is_refused_before_anything_is_paid_or_written_and_yes_does_not_waive_it(make_shop, command):
    shop = make_shop(asks=True, sandbox={"mode": "auto"})
    number = shop.issue(approved=True)
    before = shop.forge.issue(number)

    error = shop(*command.split(), "--yes").error

    assert error["code"] == "SANDBOX_UNAVAILABLE"
    assert "install" in error["suggestion"]
    assert (shop.calls("*"), shop.forge.issue(number), len(shop("issue", "list").data)) == (
        [],
        before,
        1,
    )
    assert not shop.repo.git("for-each-ref", "refs/miyabi")


def test_the_working_tree_is_judged_and_a_commit_only_if_the_base_waives_the_sandbox(make_repo, tmp_path):
    settings = f'[checks]\ntest = "touch {tmp_path}/ran"\n'
    repo = make_repo({".miyabi.toml": settings})
    off = {".miyabi.toml": f'{settings}[sandbox]\nmode = "off"\n'}
    repo.commit(off)
    repo.commit({"README.md": "One.\n"})
    assert (
        miyabi(repo, "prove", "--base=HEAD~2", "--head=HEAD", "--yes").error["code"] == "SANDBOX_UNAVAILABLE"
    )
    assert not (tmp_path / "ran").exists()
    assert miyabi(repo, "prove", "--base=HEAD~1", "--head=HEAD").data["proof"] == "checked"

    repo.commit({".miyabi.toml": settings})
    repo.write({"README.md": "Two.\n"})
    assert miyabi(repo, "prove").data["sandboxed"] is False
    with pytest.raises(MiyabiError) as caught:
        prove(repo.path, repo.env, base="HEAD", head="HEAD")
    assert caught.value.code is Code.SANDBOX_UNAVAILABLE


def test_the_demo_works_and_doctor_tries_the_checks(tmp_path, env):
    demo = miyabi(tmp_path, "demo", "--dir=demo", env=env).data
    assert (demo["issues"][0]["review"]["proof"], demo["shortcut"]["review"]["proof"]) == (
        "proven",
        "unproven",
    )

    settings = tmp_path / "demo" / ".miyabi.toml"
    settings.write_text(settings.read_text().replace('"off"', '"auto"'))
    checks = {
        one["name"]: one for one in miyabi(settings.parent, "doctor", "--checks", env=env).data["checks"]
    }
    assert ("refuse" in checks["sandbox"]["message"], "test" in checks) == (True, True)
