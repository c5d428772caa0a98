import tomllib

import pytest

from miyabi_cli.setup import workflow
from miyabi_github import Label
from miyabi_github.labels import LABELS
from support.cli import miyabi
from support.clock import FakeClock
from support.forges import OWNER, hub_fixture

make_hub = hub_fixture()
make_github = hub_fixture("github")

NODE = {"package.json": '{"scripts": {"test": "node --test"}}'}


def install(hub, *flags, **options):
    named = [] if hub.kind == "github" else ["--forge", hub.kind]
    # The fake clock spares the test GitHub's pause between writes.
    return miyabi(hub.repo, "install", "--non-interactive", *named, *flags, clock=FakeClock(), **options)


def actions(ran):
    return {file["path"]: file["action"] for file in ran.data["files"]}


def settings(repo):
    return tomllib.loads((repo.path / ".miyabi.toml").read_text(encoding="utf-8-sig"))


def test_install_sets_everything_up_commits_nothing_and_can_be_repeated(make_hub):
    hub = make_hub(NODE)
    hub.owner.ensure_labels([Label(name="📥 state:pending")])
    refs, ran = hub.refs(), install(hub)
    assert set(actions(ran).values()) == {"created"}
    assert (workflow.PATH in actions(ran)) == (hub.kind == "github")
    assert (hub.repo.path / ".claude").is_dir()
    assert settings(hub.repo)["checks"] == ran.data["checks"]
    assert "npm" in ran.data["checks"]["test"]
    assert "sandbox" not in settings(hub.repo)
    assert (len(ran.data["labels"]["created"]), ran.data["labels"]["reused"]) == (len(LABELS) - 1, 1)
    assert hub.refs() == refs
    assert hub.repo.git("diff", "--cached", "--name-only") == ""
    again = miyabi(hub.repo, "install")
    assert set(actions(again).values()) == {"unchanged"}
    assert again.data["labels"]["created"] == []


def test_a_dry_run_lists_the_labels_and_files_and_writes_none(make_github):
    hub = make_github(NODE)
    planned = install(hub, "--dry-run").data["planned"]
    requests = [(item["method"], item["path"]) for item in planned if item["kind"] == "request"]
    assert requests == [("POST", f"/repos/{OWNER}/project/labels")] * len(LABELS)
    assert {".miyabi.toml", workflow.PATH, ".mcp.json"} < {item["path"] for item in planned}
    assert hub.fake.writes == []
    assert hub.repo.git("status", "--porcelain") == ""


def test_install_changes_only_its_own_block_and_the_missing_keys(make_repo):
    own = '\ufeff# Ours\r\n\r\n[checks] # why\r\ntest  = "npm test -- -x"\r\nlint = ""\r\n'
    repo = make_repo({**NODE, ".miyabi.toml": own, "CLAUDE.md": "Our rules"})
    assert miyabi(repo, "install", "--forge", "local").code == 0
    written = (repo.path / ".miyabi.toml").read_bytes().decode()
    assert written.startswith("\ufeff# Ours\r\n")
    assert own[own.index("[") :] in written
    assert written.count("\n") == written.count("\r\n")
    assert (settings(repo)["forge"], set(settings(repo)["checks"])) == ("local", {"test", "lint"})
    assert (repo.path / "CLAUDE.md").read_text().startswith("Our rules\n\n<!-- miyabi:begin -->")


@pytest.mark.parametrize(
    "own", ['checks.lint = "x"\n', 'checks = { lint = "x" }', '[review]\nattempts = 2\n[checks]\nlint = "x"']
)
def test_the_configuration_is_merged_however_it_is_spelt(make_repo, own):
    repo = make_repo({**NODE, ".miyabi.toml": own})
    checks = miyabi(repo, "install", "--forge", "local").data["checks"]
    assert set(checks) == {"test", "lint"}
    assert settings(repo) == {**tomllib.loads(own), "forge": "local", "checks": checks}


def test_checks_are_written_as_a_person_would_type_them(make_repo):
    repo = make_repo(
        {"pyproject.toml": '[project]\ndependencies = ["pytest", "ruff"]\n[tool.ruff]\n', "test_a.py": ""}
    )
    checks = miyabi(repo, "install", "--forge", "local").data["checks"]
    written = (repo.path / ".miyabi.toml").read_text()
    assert '"' in checks["test"]
    assert f"test = '{checks['test']}'\nlint = " in written


@pytest.mark.parametrize("own", ["", '[engine]\nname = "codex"\n'])
def test_install_says_which_agent_the_workflow_falls_back_on(make_github, own):
    steps = " ".join(install(make_github({".miyabi.toml": own})).data["next"])
    assert ("Claude Code" in steps, "CODEX_API_KEY" in steps) == (not own, bool(own))


def test_install_resumes_after_a_failure_halfway(make_github):
    hub = make_github()
    hub.fake.hook = lambda request: (
        hub.fake.fail("POST .*/labels", 403) if len(hub.fake.writes) == 5 else None
    )
    assert install(hub).code == 5
    hub.fake.hook = None
    assert len(install(hub).data["labels"]["created"]) == len(LABELS) - 5
    assert len(hub.api("GET", "labels")) == len(LABELS)


def test_the_exit_codes_name_the_cause_and_nothing_is_written(make_github, make_repo, tmp_path, env):
    assert miyabi(tmp_path, "install", env=env).error["code"] == "NO_GIT_REPOSITORY"
    lonely = miyabi(make_repo({}, "lonely"), "install", env={"GITHUB_REPOSITORY": "some/where"})
    assert (lonely.code, lonely.error["code"]) == (3, "NO_REMOTE")
    hub = make_github()
    assert install(hub, env={"GITHUB_TOKEN": ""}).code == 2
    assert install(hub, env={"GITHUB_TOKEN": "wrong"}).code == 5
    hub.fake.fail("GET ", 503, times=20)
    assert install(hub).code == 4
    hub.repo.commit({".mcp.json": "{"})
    assert install(hub).error["code"] == "INVALID_FILE"
    assert hub.fake.writes == []
    assert hub.repo.git("status", "--porcelain") == ""


def test_our_workflow_follows_the_configuration_and_anothers_is_never_touched(make_github):
    hub = make_github({".miyabi.toml": '[workflow]\nsource = "git+https://example.org/m@v1"\n'})
    path = hub.repo.path / workflow.PATH
    install(hub)
    assert workflow.source_in(path.read_text()) == "git+https://example.org/m@v1"
    hub.repo.write({".miyabi.toml": '[workflow]\nsource = "git+https://example.org/m@v2"\n'})
    assert actions(install(hub))[workflow.PATH] == "updated"
    taken_over = path.read_text().partition("\n")[2].replace("ubuntu-latest", "ours")
    path.write_text(taken_over)
    assert "is not Miyabi's" in install(hub).stderr
    assert path.read_text() == taken_over
