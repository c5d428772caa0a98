"""The real agents, started as a user would start them, with the hooks that the pack writes."""

import json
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


@pytest.mark.parametrize("cli", CLIS)
def test_an_agent_that_commits_an_untested_change_is_told_and_adds_the_test(make_repo, cli):
    repo = make_repo(PROJECT)
    miyabi(repo, "agent-pack", "--hooks", "--client", cli)
    Path(repo.env["HOME"], ".codex").mkdir()
    Path(repo.env["HOME"], ".codex/config.toml").write_text(
        f'[projects."{repo.path}"]\ntrust_level = "trusted"\n'
    )
    told = []

    def script(body):
        told.append("no test fails without the change" in body)
        if (repo.path / "value").read_text() == "1\n":
            return shell_step(cli, "echo 2 > value && git commit -qam Done")
        if told[-1] and not (repo.path / "tests/test_new.sh").exists():
            return shell_step(cli, "echo 'grep -q 2 value' > tests/test_new.sh")
        return {"text": "Done."}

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

    assert done.returncode == 0, done.stdout + done.stderr
    assert told[-3:] == [False, True, True], done.stdout + done.stderr
