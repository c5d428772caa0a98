"""Real MCP clients, started from the entries that the pack writes."""

import json
import subprocess
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import notes_project
from support.cli import PROGRAM, miyabi
from support.engines import pointed_at
from support.model import scripted_model
from support.tools import tool

pytestmark = pytest.mark.e2e


def ask(repo, cli, *argv):
    # Without our virtualenv on PATH, as when the client is started from another terminal.
    env = {
        **repo.env,
        "PATH": repo.env["PATH"].split(":", 1)[1],
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    with scripted_model([{"text": "unused"}]) as model:
        env |= pointed_at(model, cli, env)[1]
        done = subprocess.run(
            [tool(cli), *argv],
            cwd=repo.path,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_claude_code_connects_from_the_generated_entry(make_repo):
    repo = make_repo(notes_project.LOCAL)
    miyabi(repo, "agent-pack")
    settings = Path(repo.env["HOME"], ".claude", "settings.json")
    settings.parent.mkdir()
    settings.write_text('{"enabledMcpjsonServers": ["miyabi"]}')
    [line] = [line for line in ask(repo, "claude", "mcp", "list").splitlines() if line.startswith("miyabi:")]
    assert line.endswith(" Connected")


def test_codex_reads_the_generated_entry(make_repo):
    repo = make_repo(notes_project.LOCAL)
    miyabi(repo, "agent-pack", "--client", "codex")
    settings = Path(repo.env["HOME"], ".codex", "config.toml")
    settings.parent.mkdir()
    settings.write_text(f'[projects."{repo.path}"]\ntrust_level = "trusted"\n')
    [server] = json.loads(ask(repo, "codex", "mcp", "list", "--json"))
    assert (server["name"], server["transport"]["args"][-1]) == ("miyabi", "mcp")


def test_a_client_installs_a_pack_and_takes_an_issue_to_a_pull_request(make_repo):
    repo = make_repo(notes_project.LOCAL)
    progress = []

    def server(command, args):
        return Client(StdioServerParameters(command=command, args=args, env=repo.env, cwd=repo.path))

    async def data(client, name, **arguments):
        async def note(done, total, message):
            progress.append(message)

        result = await client.call_tool(f"miyabi_{name}", arguments, progress_callback=note)
        assert not result.is_error, result.content
        return result.structured_content["data"]

    async def main():
        async with server(PROGRAM[0], [*PROGRAM[1:], "mcp"]) as client:
            await data(client, "agent_pack", confirm=True)
        entry = json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["miyabi"]
        async with server(entry["command"], entry["args"]) as client:
            issue = await data(client, "issue_create", title="Write the notes", confirm=True)
            assert (await data(client, "run", number=issue["number"], dry_run=True))["planned"]
            assert await data(client, "pr_list") == []
            assert (await data(client, "run", number=issue["number"], confirm=True))["state"] == "reviewing"
            await data(client, "issue_view", number=issue["number"])
            await data(client, "logs", number=issue["number"])
            return await data(client, "pr_list")

    [pull] = anyio.run(main)
    assert (pull["issue"], pull["branch"]) == (1, "miyabi/issue-1")
    assert repo.git("show", "miyabi/issue-1:docs/note-1.md") == "Notes for 1"
    assert any(message.startswith("#1 ") for message in progress)
