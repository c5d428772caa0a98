import json
import subprocess

import pytest

from support.cli import PROGRAM, miyabi

PROJECT = {
    "value": "1\n",
    "tests/run.sh": 'for test in tests/test_*.sh; do sh "$test" || exit 1; done\n',
    "tests/test_old.sh": "test $(cat value) -ge 1\n",
    ".miyabi.toml": '[checks]\ntest = "sh tests/run.sh"\n[review]\nstrength_seconds = 0\n',
}


@pytest.fixture
def repo(make_repo):
    return make_repo(PROJECT)


def hook(repo, event="Stop", agent="claude"):
    given = json.dumps({"session_id": "one", "hook_event_name": event, "cwd": str(repo.path / "tests")})
    argv = [*PROGRAM, "prove", "--hook", agent]
    done = subprocess.run(argv, cwd=repo.path, env=repo.env, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_agent_is_sent_back_until_its_change_is_proven_and_committing_does_not_escape(repo):
    repo.git("checkout", "--quiet", "-b", "theirs")
    repo.commit({".github/workflows/theirs.yml": "on: push\n"})
    repo.git("checkout", "--quiet", "main")
    repo.write({".github/workflows/new.yml": "on: push\n", "notes.md": "The user's own.\n"})
    repo.git("add", ".github")
    assert (hook(repo, "SessionStart"), hook(repo)) == ({}, {})
    repo.git("merge", "--quiet", "--ff-only", "theirs")
    repo.write({"value": "2\n"})
    repo.git("commit", "--quiet", "--message", "Done", "value")
    hook(repo, "SessionStart")

    refusal = hook(repo)

    assert (refusal["decision"], "no test fails without the change" in refusal["reason"]) == ("block", True)
    repo.write({"tests/test_new.sh": "test $(cat value) -ge 2\n"})
    assert hook(repo)["systemMessage"].startswith("Miyabi: proven")


def test_it_is_sent_back_three_times_at_most_and_not_again_for_the_same_files(repo):
    answers = []
    for value in range(4):
        repo.write({"value": f"-{value}\n"})
        answers.append(hook(repo, "AfterAgent", "gemini").get("decision"))
    assert answers == ["deny", "deny", "deny", None]
    repo.write({"value": "-9\n"})
    assert ["decision" in hook(repo, "AfterAgent", "gemini") for _ in range(2)] == [True, False]


def test_a_fault_that_is_not_the_agents_is_told_to_the_user_and_holds_no_one(make_repo):
    repo = make_repo(PROJECT | {".miyabi.toml": '[checks]\nsetup = "false"\ntest = "true"\n'})
    repo.write({"value": "2\n"})
    assert list(hook(repo)) == ["systemMessage"]


@pytest.mark.parametrize(
    "own",
    [
        '{\n\t"model": "x",\n\t"hooks": {"Stop": [ {"hooks":[{"type":"command","command":"say done"}]} ]}\n}\n',
        '\ufeff{\r\n  "hooks": {\r\n    "Stop": []\r\n  },\r\n  "model": "x"\r\n}\r\n',
    ],
)
def test_the_pack_adds_its_hooks_once_after_the_users_own(repo, own):
    path = repo.path / ".claude/settings.json"
    repo.write({".claude/settings.json": own})
    before = json.loads(own.removeprefix("\ufeff"))
    miyabi(repo, "agent-pack")
    assert miyabi(repo, "agent-pack", "--hooks", "--check").error["code"] == "PACK_OUTDATED"

    miyabi(repo, "agent-pack", "--hooks", "--client", "gemini")

    after = json.loads(path.read_text("utf-8-sig"))
    *theirs, ours = after["hooks"]["Stop"]
    assert (after["model"], theirs, [ours]) == ("x", before["hooks"]["Stop"], after["hooks"]["SessionStart"])
    assert ours["hooks"][0]["command"].endswith(" prove --hook claude")
    assert set(json.loads((repo.path / ".gemini/settings.json").read_text())) == {"mcpServers", "hooks"}
    assert miyabi(repo, "agent-pack", "--hooks", "--check").code == 0
