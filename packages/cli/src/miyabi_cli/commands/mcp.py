"""Miyabi's command tree and `dispatch`, handed to the MCP server."""

from __future__ import annotations

import io
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from miyabi_cli import tree
from miyabi_cli.command import Command, command
from miyabi_cli.commands.schema import Json, json_schema
from miyabi_cli.dispatch import COMPLETE_VARIABLE, dispatch
from miyabi_cli.pack.texts import guide
from miyabi_cli.session import Session
from miyabi_cli.version import VERSION
from miyabi_contract import Sink

if TYPE_CHECKING:
    from concurrent.futures import Future

    from miyabi_mcp import Program

GUIDE_URI = "miyabi://guide"
# All that the tools leave out. A result is always the default JSON envelope and events arrive as progress, which
# leaves nothing for the presentation flags to do; --watch would never return; --hook reads stdin;
# and `mcp` and `ui` are servers.
HIDDEN = (
    "--json",
    "--format",
    "--envelope",
    "--verbose",
    "--debug",
    "--help",
    "--watch",
    "--hook",
    "mcp",
    "ui",
)

# A writing command that is not named here is announced as destructive, and as unsafe to repeat.
_ADDITIVE = {
    "prove",
    "demo",
    "init",
    "install",
    "issue create",
    "issue import",
    "issue comment",
    "pr comment",
    "todos",
    "discover",
    "agent-pack",
}
_IDEMPOTENT = {
    "issue edit",
    "issue close",
    "issue checkout",
    "pr close",
    "prove",
    "init",
    "install",
    "todos",
    "discover",
    "agent-pack",
}
_OFFLINE = {"agent list", "agent-pack", "guide", "schema"}
# Levels of a result that its output schema spells out. `miyabi schema` has them all.
_SCHEMA_DEPTH = 2

_INSTRUCTIONS = (
    f"Miyabi turns this repository's issues into proven pull requests. Read the resource {GUIDE_URI} (or call "
    "miyabi_guide) first. Each tool is a `miyabi` command, and its arguments are the flags with underscores. A call "
    "that writes or spends money needs `confirm: true`: preview it with `dry_run: true`, and confirm only what the "
    "user asked for; a command that asks its own question also needs `yes: true`. "
    "Never repeat a call that failed with OUTCOME_UNKNOWN."
)


@command("mcp", result=None)
@click.option("--read-only", is_flag=True, help="Serve only what cannot write.")
def main(session: Session, read_only: bool) -> None:
    """An MCP client starts this; `miyabi agent-pack` tells yours how. --cwd and --repo apply to every call."""
    from miyabi_mcp import serve

    serve(program(session), read_only=read_only, until=lambda: session.host.cancel.cancelled)


def program(session: Session) -> Program:
    # The SDK takes a second to import, which `schema` and --help should not pay.
    from miyabi_mcp import Document, Exit, Program, Traits

    host, options = session.host, session.options
    env = {name: value for name, value in host.env.items() if name != COMPLETE_VARIABLE}
    # Flags outrank variables such as MIYABI_ENVELOPE, which would break the output schemas.
    fixed = ["--format=json", "--envelope=success"]
    fixed += [f"--repo={options.repo}"] * bool(options.repo) + ["--debug"] * options.debug

    def call(argv: list[str], stop: Future[str], events: Sink) -> Exit:
        cancel = host.cancel.child()
        stop.add_done_callback(lambda _: cancel.cancel(stop.result()))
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


def _output_schema(result: Any) -> Json:
    """Both envelopes in one object, since some clients check failures against it too."""
    whole = json_schema(result)
    properties = {
        "success": {"type": "boolean"},
        "data": _outline(whole, whole.get("$defs", {}), _SCHEMA_DEPTH),
        "error": {"type": "object", "required": ["code", "message", "recoverable", "suggestion"]},
    }
    return {"type": "object", "properties": properties, "required": ["success"]}


def _outline(schema: Json, definitions: Json, depth: int) -> Json:
    """A looser schema, short enough for a model's context: no annotations, and no objects below `depth`."""
    if "$ref" in schema:
        return _outline(definitions[schema["$ref"].rpartition("/")[2]], definitions, depth)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        options = [_outline(choice, definitions, depth) for choice in choices]
        is_plain = all(len(option) == 1 and isinstance(option.get("type"), str) for option in options)
        return {"type": sorted({option["type"] for option in options})} if is_plain else {"anyOf": options}
    kept: Json = {key: schema[key] for key in ("type", "enum", "const") if key in schema}
    if isinstance(schema.get("items"), dict):
        kept["items"] = _outline(schema["items"], definitions, depth)
    if depth and "properties" in schema:
        fields = schema["properties"].items()
        kept["properties"] = {name: _outline(field, definitions, depth - 1) for name, field in fields}
        kept["required"] = schema.get("required", [])
    return kept
