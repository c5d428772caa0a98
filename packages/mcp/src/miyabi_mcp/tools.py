"""One tool for each command: its schema, its guard, and the argv of a call."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import click
from jsonschema import Draft202012Validator
from mcp import types

from miyabi_contract import Code, MiyabiError
from miyabi_mcp import parameters
from miyabi_mcp.program import Json, Program, Traits

CONFIRM = "confirm"
DRY_RUN = "dry_run"


@dataclass(frozen=True)
class Tool:
    """`params` are those on offer. `forced` are the flags that a read-only server insists on."""

    name: str
    path: str
    command: click.Command
    params: Mapping[str, click.Parameter]
    traits: Traits
    read_only: bool
    forced: tuple[str, ...] = ()

    def listing(self) -> types.Tool:
        traits, text = self.traits, inspect.cleandoc(self.command.help or "")
        return types.Tool(
            name=self.name,
            description=" ".join(text.replace("\b", "").split()),
            input_schema=self._input_schema,
            output_schema=traits.output() if traits.output else None,
            annotations=types.ToolAnnotations(
                read_only_hint=self.read_only,
                destructive_hint=traits.destructive and not self.read_only,
                idempotent_hint=traits.idempotent or self.read_only,
                open_world_hint=traits.open_world,
            ),
        )

    def writes(self, arguments: Mapping[str, Any]) -> bool:
        named = {self.params[key].name or key: arguments[key] for key in arguments if key in self.params}
        return bool(self.traits.writes and self.traits.writes(self._defaults | named))

    def argv(self, given: Mapping[str, Any]) -> list[str]:
        """The command line for a call, or the `MiyabiError` that refuses it."""
        # Models often spell "not given" as null.
        arguments = {key: value for key, value in given.items() if value is not None}
        if not self.read_only and arguments.get(CONFIRM) is not True and self.writes(arguments):
            preview = "Preview with `dry_run: true`. " if DRY_RUN in self.params else ""
            raise MiyabiError(
                Code.CONFIRMATION_REQUIRED,
                f"This call of {self.name} would write, so it needs `confirm: true`. Nothing was done.",
                suggestion=f"{preview}If the user wants it done, repeat the call with `confirm: true`.",
                param=CONFIRM,
            )
        self._validate(arguments)
        # Options are withheld one at a time, which misses a write that takes a combination.
        if self.read_only and self.writes(arguments):
            raise MiyabiError(Code.INVALID_ARGUMENT, "This call would write, and the server is read-only")
        options: list[str] = []
        positional: list[str] = []
        for key, param in self.params.items():
            if key in arguments:
                target = options if isinstance(param, click.Option) else positional
                target += parameters.words(param, arguments[key])
        if any("\0" in word for word in (*options, *positional)):
            raise MiyabiError(Code.INVALID_ARGUMENT, "A command line cannot hold the NUL character")
        return [*self.path.split(), *options, *(["--", *positional] if positional else [])]

    def _validate(self, arguments: Json) -> None:
        known = self._input_schema["properties"]
        hint = f"{self.name} takes: {', '.join(known) or 'no arguments'}."
        for key in arguments:
            if key not in known:
                raise MiyabiError(Code.UNKNOWN_FLAG, f"No such argument: {key}", suggestion=hint, param=key)
        for key in self._input_schema.get("required", ()):
            if key not in arguments:
                code = Code.MISSING_REQUIRED_FLAG if self._is_option(key) else Code.INVALID_ARGUMENT
                raise MiyabiError(code, f"Missing argument: {key}", suggestion=hint, param=key)
        for problem in self._validator.iter_errors(arguments):
            key = str(problem.path[0])
            code = Code.INVALID_FLAG_VALUE if self._is_option(key) else Code.INVALID_ARGUMENT
            hint = f"See `{key}` in the input schema of {self.name}."
            raise MiyabiError(code, f"Invalid {key}: {problem.message[-300:]}", suggestion=hint, param=key)

    def _is_option(self, key: str) -> bool:
        return not isinstance(self.params.get(key), click.Argument)

    @cached_property
    def _defaults(self) -> Json:
        return {param.name or "": parameters.default(param) for param in self.command.params}

    @cached_property
    def _validator(self) -> Draft202012Validator:
        return Draft202012Validator(self._input_schema)

    @cached_property
    def _input_schema(self) -> Json:
        properties = {key: parameters.schema(param) for key, param in self.params.items()}
        for key in self.forced:
            properties[key]["const"] = True
        if not self.read_only:
            properties[CONFIRM] = {"type": "boolean", "description": "Must be true for a call that writes."}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        required = [key for key, param in self.params.items() if param.required or key in self.forced]
        return schema | {"required": required} if required else schema


def tools_of(program: Program, *, read_only: bool) -> dict[str, Tool]:
    tools = {}
    for path, command in _leaves(program.root):
        if path in program.hidden:
            continue
        name = f"{program.name} {path}".replace(" ", "_").replace("-", "_")
        params = {
            parameters.key(param): param
            for param in command.params
            if not getattr(param, "hidden", False) and not any(flag in program.hidden for flag in param.opts)
        }
        if CONFIRM in params or name in tools:
            raise ValueError(f"`{path}` clashes with another tool's name, or with the guard `{CONFIRM}`")
        traits = program.traits(path, command)
        tool = Tool(name, path, command, params, traits, read_only=traits.writes is None)
        if offered := _reading_part(tool) if read_only and not tool.read_only else tool:
            tools[name] = offered
    return tools


def _reading_part(tool: Tool) -> Tool | None:
    """The tool without its means to write. One that could then only rehearse a write is not served at all."""
    params = {key: param for key, param in tool.params.items() if key != DRY_RUN}
    flags = [key for key, param in params.items() if isinstance(param, click.Option) and param.is_flag]
    if not tool.writes({}):
        harmless = {key: param for key, param in params.items() if not tool.writes({key: True})}
        return replace(tool, params=harmless, read_only=True)
    for key in flags:
        if not tool.writes({key: True}):
            return replace(tool, params=params, read_only=True, forced=(key,))
    return None


def _leaves(group: click.Group) -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if command is None or command.hidden:
            continue
        if isinstance(command, click.Group):
            yield from ((f"{name} {path}", leaf) for path, leaf in _leaves(command))
        else:
            yield name, command
