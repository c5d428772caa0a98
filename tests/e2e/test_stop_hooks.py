"""The real agents, started as a user would start them, with the hooks that the pack writes."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.cli import miyabi
from support.engines import CLIS, pointed_at, shell_step
from support.model import scripted_model
from support.tools import tool

pytestmark = pytest.mark.e2e

PROJECT = {
    "value": "1\n",
    "tests/run.sh": 'for test in tests/test_*.sh; do sh "$test" || exit 1; done\n',
    "tests/test_old.sh": "test $(cat value) -ge 1\n",
    ".miyabi.toml": '[checks]\ntest = "sh tests/run.sh"\n',
}
FLAGS = {
    "claude": ["--allowedTools", "Bash", "-p"],
    # In place of the review of new hooks that Codex asks of its user.
    "codex": ["exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"],
    "gemini": ["--yolo", "--model", "gemini-2.5-flash", "-p"],
}


def run_agent(repo, cli, script):
    Path(repo.env["HOME"], ".codex").mkdir()
    Path(repo.env["HOME"], ".codex/config.toml").write_text(
        f'[projects."{repo.path}"]\ntrust_level = "trusted"\n'
    )
    with scripted_model(script) as model:
        table, added = pointed_at(model, cli, repo.env)
        if cli == "gemini":
            path = Path(repo.env["HOME"], ".gemini/settings.json")
            login = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
            path.write_text(json.dumps(json.loads(path.read_text()) | login))
        engine = tomllib.loads(table)["engine"]
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        done = subprocess.run(
            [tool(cli), *FLAGS[cli], *engine.get("args", []), "Make the value 2."],
            cwd=repo.path,
            env=repo.env | added | quiet,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )

    print(done.stdout, done.stderr)
    assert done.returncode == 0


@pytest.mark.parametrize("cli", CLIS)
def test_an_agent_that_commits_an_untested_change_is_told_and_adds_the_test(make_repo, cli):
    repo = make_repo(PROJECT)
    miyabi(repo, "agent-pack", "--hooks", "--client", cli)
    told = []

    def script(body):
        told.append("no test fails without the change" in body)
        if (repo.path / "value").read_text() == "1\n":
            return shell_step(cli, "echo 2 > value && git commit -qam Done")
        if told[-1] and not (repo.path / "tests/test_new.sh").exists():
            return shell_step(cli, "echo 'grep -q 2 value' > tests/test_new.sh")
        return {"text": "Done."}

    run_agent(repo, cli, script)
    assert told[-3:] == [False, True, True]


def test_gemini_is_not_sent_back_on_a_machine_without_miyabi(make_repo):
    repo, asked = make_repo(PROJECT), []
    miyabi(repo, "agent-pack", "--hooks", "--client", "gemini")
    path = repo.path / ".gemini/settings.json"
    hooks = json.dumps({"hooks": json.loads(path.read_text())["hooks"]})
    path.write_text(re.sub(r'"[^"]* prove --hook', '"/no/miyabi prove --hook', hooks))

    def script(body):
        asked.append("/no/miyabi" in body)
        return {"text": "Done."}

    run_agent(repo, "gemini", script)
    assert asked == [False]


def test_claude_is_told_of_what_it_broke_in_a_work_tree_that_it_has_left(make_repo):
    repo, told = make_repo(PROJECT), []
    miyabi(repo, "agent-pack", "--hooks")
    steps = [
        "git worktree add -q .claude/worktrees/task && cd .claude/worktrees/task",
        "echo 0 > value && git commit -qam Done",
        "cd ../../..",
    ]

    def script(body):
        told.append("on your change in" in body)
        return shell_step("claude", steps.pop(0)) if steps else {"text": "Done."}

    run_agent(repo, "claude", script)
    assert told[-2:] == [False, True]
