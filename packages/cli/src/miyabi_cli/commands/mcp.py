"""Miyabi's command tree and `dispatch`, handed to the MCP server."""

from __future__ import annotations

import io
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from miyabi_cli import tree
from miyabi_cli.command import Command, command
from miyabi_cli.commands.schema import json_schema
from miyabi_cli.dispatch import COMPLETE_VARIABLE, dispatch
from miyabi_cli.pack.texts import guide
from miyabi_cli.session import Session
from miyabi_cli.version import VERSION
from miyabi_contract import Sink
from miyabi_process import Cancel

if TYPE_CHECKING:
    from miyabi_mcp import Program

GUIDE_URI = "miyabi://guide"
# All that the tools leave out. A result is always the default JSON envelope and events arrive as progress, which
# leaves nothing for the presentation flags to do; --watch would never return; and `mcp` is this server.
HIDDEN = ("--json", "--format", "--envelope", "--verbose", "--debug", "--help", "--watch", "mcp")

# A writing command that is not named here is announced as destructive, and as unsafe to repeat.
_ADDITIVE = {"demo", "init", "install", "issue create", "issue import", "todos", "discover", "agent-pack"}
_IDEMPOTENT = {"init", "install", "todos", "discover", "agent-pack"}
_OFFLINE = {"agent list", "agent-pack", "guide", "schema"}

_INSTRUCTIONS = (
    f"Miyabi turns this repository's issues into proven pull requests. Read the resource {GUIDE_URI} (or call "
    "miyabi_guide) first. Each tool is a `miyabi` command, and its arguments are the flags with underscores. A call "
    "that writes or spends money needs `confirm: true`: preview it with `dry_run: true`, and confirm only what the "
    "user asked for. Never repeat a call that failed with OUTCOME_UNKNOWN."
)


@command("mcp", result=None)
@click.option("--read-only", is_flag=True, help="Serve only what cannot write.")
def main(session: Session, read_only: bool) -> None:
    """An MCP client starts this; `miyabi agent-pack` tells yours how. --cwd and --repo apply to every call."""
    from miyabi_mcp import serve

    serve(program(session), read_only=read_only, cancel=session.host.cancel)


def program(session: Session) -> Program:
    # The SDK takes a second to import, which `schema` and --help should not pay.
    from miyabi_mcp import Document, Exit, Program, Traits

    host, options = session.host, session.options
    env = {name: value for name, value in host.env.items() if name != COMPLETE_VARIABLE}
    # Flags outrank variables such as MIYABI_ENVELOPE, which would break the output schemas.
    fixed = ["--format=json", "--envelope=success"]
    fixed += [f"--repo={options.repo}"] * bool(options.repo) + ["--debug"] * options.debug

    def call(argv: list[str], cancel: Cancel, events: Sink) -> Exit:
        stdout, stderr = io.StringIO(), host.stderr if options.verbose else io.StringIO()
        captured = host._replace(
            cwd=session.cwd, env=env, stdout=stdout, stderr=stderr, stdin=None, cancel=cancel, events=events
        )
        return Exit(dispatch([*fixed, *argv], captured), stdout.getvalue())

    def traits(path: str, leaf: click.Command) -> Traits:
        assert isinstance(leaf, Command)
        return Traits(
            writes=leaf.writes if leaf.can_write else None,
            destructive=path not in _ADDITIVE,
            idempotent=path in _IDEMPOTENT,
            open_world=path not in _OFFLINE,
            output=partial(_output_schema, leaf.result),
        )

    document = Document(GUIDE_URI, "guide", "How to drive Miyabi: commands, envelopes, error codes.", guide())
    return Program("miyabi", VERSION, tree.root(), call, traits, HIDDEN, [document], _INSTRUCTIONS)


def _output_schema(result: Any) -> dict[str, Any]:
    """Both envelopes in one object, since some clients check failures against it too. `schema` has the detail."""
    data = _lean(json_schema(result))
    definitions = {"$defs": data.pop("$defs")} if "$defs" in data else {}
    properties = {
        "success": {"type": "boolean"},
        "data": data,
        "error": {"type": "object", "required": ["code", "message", "recoverable", "suggestion"]},
    }
    return {"type": "object", "properties": properties, "required": ["success"], **definitions}


def _lean(schema: Any) -> Any:
    """Without the annotations, which every tool would repeat into a model's context."""
    if isinstance(schema, list):
        return [_lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: _lean(part) for name, part in value.items()}
        if key in ("properties", "$defs")
        else _lean(value)
        for key, value in schema.items()
        if key not in ("title", "description", "default")
    }
