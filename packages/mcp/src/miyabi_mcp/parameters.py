"""A click parameter as a JSON Schema, and a value for it as the words that a person would type."""

from typing import Any

import click

from miyabi_mcp.program import Json


def key(param: click.Parameter) -> str:
    """`--dry-run` is `dry_run`, whatever the command's function calls it."""
    return _flag(param.opts).lstrip("-").replace("-", "_")


def default(param: click.Parameter) -> Any:
    value = param.to_info_dict()["default"]
    if value is None and _repeats(param):
        return ()
    return None if callable(value) else value


def schema(param: click.Parameter) -> Json:
    found: Json
    if isinstance(param, click.Option) and param.is_flag:
        found = {"type": "boolean"}
    elif isinstance(param, click.Option) and param.count:
        found = {"type": "integer", "minimum": 0, "maximum": 10}
    elif isinstance(param.type, click.Tuple):
        found = {"type": "array", "prefixItems": [_scalar(part) for part in param.type.types]}
    else:
        found = {"type": "array", "items": _scalar(param.type)} if param.nargs > 1 else _scalar(param.type)
    if param.nargs > 1:
        found |= {"minItems": param.nargs, "maxItems": param.nargs}
    if _repeats(param):
        found = {"type": "array", "items": found}
    if text := getattr(param, "help", None):
        found["description"] = text
    if (value := default(param)) and isinstance(value, str | int | float):
        found["default"] = value
    return found


def words(param: click.Parameter, value: Any) -> list[str]:
    """`value` fits `schema(param)`. An argument's words belong after `--`."""
    if not isinstance(param, click.Option):
        return _texts(value)
    flag = _flag(param.opts)
    if param.is_flag:
        return [flag] if value else param.secondary_opts[:1]
    if param.count:
        return [flag] * int(value)
    found = []
    for item in value if param.multiple else [value]:
        # Joined to its flag, a value that starts with a dash cannot be read as another flag.
        joinable = param.nargs == 1 and flag.startswith("--")
        found += [f"{flag}={_texts(item)[0]}"] if joinable else [flag, *_texts(item)]
    return found


def _flag(spellings: list[str]) -> str:
    return next((flag for flag in spellings if flag.startswith("--")), spellings[0])


def _repeats(param: click.Parameter) -> bool:
    return param.multiple or param.nargs == -1


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    # JSON does not tell 3.0 from 3, but click does.
    return [str(int(value) if isinstance(value, float) and value.is_integer() else value)]


def _scalar(kind: Any) -> Json:
    if isinstance(kind, click.Choice):
        return {"type": "string", "enum": [str(getattr(item, "name", item)) for item in kind.choices]}
    if isinstance(kind, click.types.BoolParamType):
        return {"type": "boolean"}
    if not isinstance(kind, click.types.IntParamType | click.types.FloatParamType):
        return {"type": "string"}
    found: Json = {"type": "integer" if isinstance(kind, click.types.IntParamType) else "number"}
    if isinstance(kind, click.IntRange | click.FloatRange):
        if kind.min is not None:
            found["exclusiveMinimum" if kind.min_open else "minimum"] = kind.min
        if kind.max is not None:
            found["exclusiveMaximum" if kind.max_open else "maximum"] = kind.max
    return found
