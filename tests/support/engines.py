"""Open engines as the product does, and point the real CLIs at a scripted model."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from miyabi_engines import EngineError, EngineSettings, open_engine
from miyabi_process import Cancel
from miyabi_workspace import SandboxConfig, open_runner
from support.tools import tool

CLIS = ("claude", "codex", "gemini")
KEY = "dummy-key-for-the-scripted-model"


def pointed_at(model, cli, env):
    """The `[engine]` table, and what to add to the clean `env`, for the real `cli` to use `model`."""
    added = {"PATH": os.pathsep.join([env["PATH"], str(tool(cli).parent)])}
    # Whatever else a CLI would call is sent to the scripted model too, which refuses it.
    added |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    if cli == "claude":
        added |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "0"}
        return '[engine]\nname = "claude"\n', added
    if cli == "codex":
        provider = f'name="scripted",base_url="{model.url}/v1",env_key="CODEX_API_KEY",wire_api="responses"'
        provider += ",request_max_retries=0,stream_max_retries=0"
        args = ["-c", 'model_provider="scripted"', "-c", f"model_providers.scripted={{{provider}}}"]
        table = f'[engine]\nname = "codex"\nmodel = "scripted"\nargs = {json.dumps(args)}\n'
        return table, added | {"CODEX_API_KEY": KEY}
    settings = Path(env["HOME"], ".gemini", "settings.json")
    settings.parent.mkdir(exist_ok=True)
    settings.write_text('{"privacy": {"usageStatisticsEnabled": false}, "general": {"maxAttempts": 1}}')
    added |= {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY}
    return '[engine]\nname = "acp"\nmodel = "gemini-2.5-flash"\n', added


def shell_step(cli, command):
    """The model runs `command` with the CLI's shell tool."""
    name, key = {
        "claude": ("Bash", "command"),
        "codex": ("exec_command", "cmd"),
        "gemini": ("run_shell_command", "command"),
    }[cli]
    return {"tool": name, "input": {key: command}}


def answer_step(cli, value):
    """The model answers a question with `value`."""
    return {"tool": "StructuredOutput", "input": value} if cli == "claude" else {"text": json.dumps(value)}


def runner_for(root, env, mode="off", cancel=None, readable=(), **sandbox):
    return open_runner(
        SandboxConfig(mode=mode, readable=list(readable), **sandbox), env, cancel or Cancel(), checkout=root
    )


def engine_for(root, env, table="[engine]", /, *, mode="off", cancel=None, sandbox=None, **settings):
    settings = EngineSettings(**tomllib.loads(table)["engine"] | settings)
    return open_engine(settings, runner_for(root, env, mode, cancel, **sandbox or {}), root)


def failure(call, *args):
    with pytest.raises(EngineError) as caught:
        call(*args)
    return caught.value
