"""The public surface as data, read from the command tree and the models themselves."""

from typing import Any

import click
from pydantic import TypeAdapter

from miyabi_cli import tree
from miyabi_cli.command import Command, Done, command
from miyabi_cli.flags import GlobalOption, global_options
from miyabi_cli.session import Session
from miyabi_cli.version import VERSION
from miyabi_contract import (
    Code,
    Event,
    Failure,
    MiyabiError,
    Model,
    OkFailure,
    OkSuccess,
    Success,
    table,
    to_json,
)

Json = dict[str, Any]


class Parameter(Model):
    name: str
    aliases: tuple[str, ...]
    type: str
    choices: tuple[str, ...] | None
    required: bool
    repeatable: bool
    default: Any
    help: str


class CommandSchema(Model):
    """`writes`: it can write. `writesByDefault`: it does with no flag given. `result` describes `data`."""

    name: str
    summary: str
    writes: bool
    writes_by_default: bool
    arguments: tuple[Parameter, ...]
    options: tuple[Parameter, ...]
    result: Json | None


class ErrorClass(Model):
    type: str
    exit_code: int


class ErrorCode(Model):
    """`success` and `ok` are the two envelopes."""

    code: str
    recoverable: bool
    suggestion: str
    success: ErrorClass
    ok: ErrorClass


class Surface(Model):
    version: str
    commands: tuple[CommandSchema, ...]
    global_options: tuple[Parameter, ...]
    errors: tuple[ErrorCode, ...]
    envelopes: dict[str, Json]


def json_schema(model: Any) -> Json:
    """Of a model, or a list of one, as it is printed."""
    return TypeAdapter(model).json_schema(mode="serialization")


def surface(path: str = "") -> Surface:
    """Every command, or only those at or below `path`."""
    found: click.Command = tree.root()
    for word in path.split():
        below = found.get_command(click.Context(found), word) if isinstance(found, click.Group) else None
        if below is None:
            hint = "List the commands with `miyabi schema`."
            raise MiyabiError(Code.UNKNOWN_COMMAND, f"No such command: {path}", suggestion=hint, param=path)
        found = below
    leaves = [leaf for _, leaf in tree.leaves(found)] if isinstance(found, click.Group) else [found]
    envelopes = {
        "success": Success[Any],
        "failure": Failure,
        "okSuccess": OkSuccess[Any],
        "okFailure": OkFailure,
        "event": Event,
    }
    return Surface(
        version=VERSION,
        commands=tuple(_command(leaf) for leaf in leaves if isinstance(leaf, Command)),
        global_options=tuple(map(_parameter, global_options())),
        errors=tuple(map(_error, Code)),
        envelopes={name: json_schema(model) for name, model in envelopes.items()},
    )


def _command(leaf: Command) -> CommandSchema:
    own = [param for param in leaf.params if not isinstance(param, GlobalOption) and param.name != "help"]
    return CommandSchema(
        name=leaf.path,
        summary=tree.SUMMARIES[leaf.path],
        writes=leaf.can_write,
        writes_by_default=leaf.writes({param.name or "": _parameter(param).default for param in own}),
        arguments=tuple(_parameter(param) for param in own if isinstance(param, click.Argument)),
        options=tuple(_parameter(param) for param in own if isinstance(param, click.Option)),
        result=json_schema(leaf.result) if leaf.result else None,
    )


def _parameter(param: click.Parameter) -> Parameter:
    info = param.to_info_dict()
    kinds = {
        "Bool": "boolean",
        "Int": "integer",
        "IntRange": "integer",
        "Float": "number",
        "FloatRange": "number",
    }
    return Parameter(
        name=param.opts[0],
        aliases=(*param.opts[1:], *param.secondary_opts),
        type=kinds.get(info["type"]["param_type"], "string"),
        choices=info["type"].get("choices"),
        required=param.required,
        repeatable=param.multiple or param.nargs == -1,
        default=info["default"],
        help=info.get("help") or "",
    )


def _error(code: Code) -> ErrorCode:
    return ErrorCode(
        code=code.name,
        recoverable=code.recoverable,
        suggestion=code.suggestion,
        success=ErrorClass(type=code.kind.success_type, exit_code=code.kind.success_exit),
        ok=ErrorClass(type=code.kind.ok_type, exit_code=code.kind.ok_exit),
    )


def _pretty(found: Surface) -> str:
    if len(found.commands) == 1:
        [one] = found.commands
        rows = [
            {"name": item.name, "type": item.type, "help": item.help}
            for item in (*one.arguments, *one.options)
        ]
        parts = [f"miyabi {one.name}: {one.summary}", table(rows), f"Result: {to_json(one.result, indent=2)}"]
        return "\n\n".join(filter(None, parts))
    commands = [
        {
            "command": one.name,
            "writes": "yes" if one.writes_by_default else "on request" if one.writes else "no",
        }
        | {"summary": one.summary}
        for one in found.commands
    ]
    errors = [
        {"code": one.code, "type": one.success.type, "exit": one.success.exit_code} for one in found.errors
    ]
    return f"{table(commands)}\n\n{table(errors)}\n\nAdd --json for the options and the JSON Schemas."


@command("schema", result=Surface, pretty=_pretty)
@click.argument("command", nargs=-1)
def main(session: Session, command: tuple[str, ...]) -> Done:
    """COMMAND, such as `issue list` or `deploy`, narrows the answer."""
    return Done(surface(" ".join(command)), "Commands, options, error codes and JSON Schemas")
