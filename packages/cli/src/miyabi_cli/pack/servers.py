"""Miyabi's entry in each client's list of MCP servers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from miyabi_cli.pack import keys

NAME = "miyabi"

Launcher = Callable[[], list[str]]
"""Gives the words that start Miyabi on this machine."""


class Client(NamedTuple):
    """`typed` says that the client's entries name their transport."""

    config: str
    table: str
    instructions: str
    typed: bool = False


CLIENTS = {
    "claude": Client(".mcp.json", "mcpServers", "CLAUDE.md", typed=True),
    "codex": Client(".codex/config.toml", "mcp_servers", "AGENTS.md"),
    "gemini": Client(".gemini/settings.json", "mcpServers", "GEMINI.md"),
    "cursor": Client(".cursor/mcp.json", "mcpServers", "AGENTS.md", typed=True),
    "vscode": Client(".vscode/mcp.json", "servers", "AGENTS.md", typed=True),
}


def entry_of(client: Client, text: str) -> dict[str, Any]:
    parse = keys.parse_toml if client.config.endswith(".toml") else keys.parse_json
    return keys.table_at(parse(text), [client.table, NAME])


def with_entry(client: Client, launcher: Launcher | None, text: str | None) -> str:
    """`text` with an entry that starts Miyabi. Without a `launcher`, only good for telling whether it changes.

    How Miyabi is started differs between machines, so an entry that starts it in any way is left alone. The
    exception is a program at an absolute path that has gone, which is mended but does not count as drift.
    """
    is_toml = client.config.endswith(".toml")
    if not (text and text.strip()):
        text = "" if is_toml else "{}\n"
    entry = entry_of(client, text)
    if "url" in entry or "httpUrl" in entry:
        raise ValueError(f"`{client.table}.{NAME}` is a remote server that Miyabi did not add; rename it")
    command, args = entry.get("command"), entry.get("args")
    flags: list[str] = []
    if isinstance(command, str) and isinstance(args, list) and "mcp" in args and NAME in f"{command} {args}":
        if not (launcher and Path(command).is_absolute() and not Path(command).exists()):
            return text
        flags = args[args.index("mcp") + 1 :]
    program, *words = launcher() if launcher else [NAME]
    values = ({"type": "stdio"} if client.typed else {}) | {
        "command": program,
        "args": [*words, "mcp", *flags],
    }
    return (keys.set_toml if is_toml else keys.set_json)(text, [client.table, NAME], values)
