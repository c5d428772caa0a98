import pytest

from miyabi_cli.setup import workflow
from support import notes_project
from support.cli import miyabi
from support.clock import FakeClock
from support.fake_github import Reply
from support.forges import OUTSIDER, hub_fixture

make_hub = hub_fixture()
make_github = hub_fixture("github")

SOURCE = '[workflow]\nsource = "git+https://example.org/m@v1"\n'
PROJECT = {**notes_project.FILES, ".miyabi.toml": notes_project.SETTINGS + SOURCE}


def examine(repo, **options):
    ran = miyabi(repo, "doctor", **options)
    assert ran.code == 0 or (ran.code, ran.error["code"]) == (1, "DOCTOR_FAILED")
    checks = {check["name"]: check for check in (ran.error["details"] if ran.code else ran.data)["checks"]}
    assert all(("fix" in check) == (check["status"] in ("warning", "failed")) for check in checks.values())
    assert bool(having(checks, "failed")) == bool(ran.code)
    return checks


def having(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


def test_a_project_that_was_installed_is_healthy(make_hub):
    hub = make_hub(PROJECT)
    miyabi(hub.repo, "install", "--forge", hub.kind, clock=FakeClock())
    refs, checks = hub.refs(), examine(hub.repo)
    # Whether there is a sandbox depends on the machine.
    assert set(checks) - having(checks, "ok") <= {"sandbox"}
    assert hub.refs() == refs


def test_what_is_not_installed_is_a_warning_and_doctor_writes_nothing(make_github):
    hub = make_github(
        {**PROJECT, ".miyabi.toml": '[engine]\ncommand = ["./write.sh"]\n[sandbox]\nmode = "off"\n'}
    )
    before = set(hub.repo.path.rglob("*"))
    checks = examine(hub.repo)
    assert having(checks, "warning") == {"labels", "sandbox", "checks", "pack", "workflow"}
    assert having(checks, "failed") == set()
    assert "can read" in checks["sandbox"]["message"]
    assert (hub.fake.writes, set(hub.repo.path.rglob("*"))) == ([], before)


def test_each_trouble_with_the_token_is_named_and_what_depends_on_it_is_skipped(make_github):
    hub = make_github(PROJECT)
    for token, name, code in [
        ("", "token", "MISSING_GITHUB_TOKEN"),
        ("ghp_expired", "token", "AUTH_INVALID_TOKEN"),
        (hub.fake.token(OUTSIDER), "permissions", "AUTH_INSUFFICIENT_PERMISSIONS"),
    ]:
        checks = examine(hub.repo, env={"GITHUB_TOKEN": token})
        assert (having(checks, "failed"), checks[name]["code"]) == ({name}, code)
        assert having(checks, "skipped") >= {"labels", "refs"}
        assert checks["engine"]["status"] == "ok"
        assert not token or token not in str(checks)


def test_a_token_that_git_may_not_push_with_fails_the_refs(make_github):
    hub = make_github(PROJECT)
    hub.fake.hook = lambda request: Reply(403) if "git-receive-pack" in str(request.query) else None
    assert having(examine(hub.repo), "failed") == {"refs"}


@pytest.mark.parametrize(
    ("settings", "name", "code"),
    [
        ("forje = 1", "config", "INVALID_CONFIG"),
        ("", "engine", "ENGINE_NOT_FOUND"),
        ('engine.command = ["./write.sh"]\nchecks.test = "no-such-runner -x"', "checks", "INVALID_CONFIG"),
    ],
)
def test_a_missing_prerequisite_fails_with_its_fix(make_repo, settings, name, code):
    repo = make_repo({**notes_project.FILES, ".miyabi.toml": settings})
    checks = examine(repo)
    assert (having(checks, "failed"), checks[name]["code"]) == ({name}, code)
    shown = miyabi(repo, "doctor", "--format", "pretty")
    assert f"fix: {checks[name]['fix']}" in shown.stdout
    assert checks[name]["fix"] not in shown.stderr


def test_without_git_a_repository_or_a_commit(make_repo, tmp_path, env):
    assert examine(tmp_path, env=env)["git"]["code"] == "NO_GIT_REPOSITORY"
    assert examine(tmp_path, env={**env, "PATH": str(tmp_path)})["git"]["code"] == "GIT_NOT_FOUND"
    assert examine(make_repo())["refs"]["code"] == "NO_COMMITS"


def test_an_engine_that_is_not_logged_in_fails(make_repo):
    claude = """#!/bin/sh\n[ "$1" = --version ] && echo 2.1.0 && exit\necho '{"loggedIn": false}'; exit 1\n"""
    repo = make_repo({"bin/claude": claude})
    checks = examine(repo, env={"PATH": f"{repo.path / 'bin'}:{repo.env['PATH']}"})
    assert checks["engine"]["code"] == "ENGINE_NOT_LOGGED_IN"


def test_a_stale_workflow_and_an_entry_that_cannot_start_are_warnings(make_github):
    hub = make_github(
        {**PROJECT, ".mcp.json": '{"mcpServers": {"miyabi": {"command": "gone", "args": ["miyabi", "mcp"]}}}'}
    )
    miyabi(hub.repo, "install", clock=FakeClock())
    hub.repo.write({workflow.PATH: (hub.repo.path / workflow.PATH).read_text() + "# edited\n"})
    checks = examine(hub.repo)
    assert "starts gone" in checks["pack"]["message"]
    assert "out of date" in checks["workflow"]["message"]
