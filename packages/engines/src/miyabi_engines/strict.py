"""JSON Schema as OpenAI's structured outputs accept it."""

from collections.abc import Mapping
from typing import Any

_NAMED = ("properties", "$defs")
_NESTED = ("items", "anyOf", "oneOf", "allOf", "prefixItems")
# Refused or unsupported there. We validate the answer against the whole schema ourselves.
_DROPPED = ("default", "discriminator", "uniqueItems", "examples")


def strict(schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """Every object closed and every key required; None for a schema with free keys, which cannot be."""
    try:
        return _strict(schema)
    except _FreeKeysError:
        return None


class _FreeKeysError(Exception):
    pass


def _strict(schema: Mapping[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    result = {key: value for key, value in schema.items() if key not in _DROPPED}
    for key in result.keys() & _NAMED:
        result[key] = {name: _strict(inner) for name, inner in result[key].items()}
    for key in result.keys() & _NESTED:
        inner = result[key]
        result[key] = [_strict(one) for one in inner] if isinstance(inner, list) else _strict(inner)
    if "oneOf" in result:
        result["anyOf"] = result.pop("oneOf")
    if result.get("type") == "object":
        if "properties" not in result:
            raise _FreeKeysError
        result |= {"additionalProperties": False, "required": list(result["properties"])}
    return result
