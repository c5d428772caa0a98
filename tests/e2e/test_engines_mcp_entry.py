"""Codex and Gemini CLI withhold variables from an MCP server, unless its entry asks for them."""

import json
import subprocess

import pytest

from support.cli import miyabi
from support.engines import pointed_at
from support.model import scripted_model
from support.repos import Repo
from support.tools import tool

pytestmark = pytest.mark.e2e
TOKEN = "decoy-forge-token-0123456789"


@pytest.mark.parametrize(("cli", "argv"), [("codex", ["exec", "-"]), ("gemini", ["mcp", "list"])])
def test_an_older_entry_is_completed_and_the_forge_token_reaches_the_server(make_repo, env, cli, argv):
    repo = make_repo({"miyabi": "#!/bin/sh\necho $GITEA_TOKEN > given\n"})
    entry = {"command": str(repo.path / "miyabi"), "args": ["mcp"]}
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
    repo.write(
        {
            ".codex/config.toml": f"[mcp_servers.miyabi]\n{lines}",
            ".gemini/settings.json": json.dumps({"mcpServers": {"miyabi": entry}}),
        }
    )
    Repo(env["HOME"], env).write(
        {
            ".codex/config.toml": f'[projects."{repo.path}"]\ntrust_level = "trusted"\n',
            ".gemini/trustedFolders.json": json.dumps({str(repo.path): "TRUST_FOLDER"}),
        }
    )

    def given():
        with scripted_model([{"text": "done"}]) as model:
            added = pointed_at(model, cli, env)[1] | {"GITEA_TOKEN": TOKEN}
            gateway = ["-c", f'openai_base_url="{model.url}/v1"'] if cli == "codex" else []
            words = [tool(cli), *argv, *gateway]
            subprocess.run(
                words, cwd=repo.path, env=env | added, input=b"Hello.", capture_output=True, timeout=60
            )
        return (repo.path / "given").read_text().strip()

    assert given() == ""
    miyabi(repo, "agent-pack", "--client", cli, "--yes")
    assert given() == TOKEN
