"""Set keys in the text of a JSON or TOML file, leaving the rest of it as it was typed.

JSON may have comments and trailing commas, as editors allow.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_GAP = re.compile(r"[\s,:]*")
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//.*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    value: int
    end: int


def parse_json(text: str) -> Any:
    try:
        return json.loads(_plain(text))
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from error


def _plain(text: str) -> str:
    """With spaces for its comments and trailing commas, so that everything else keeps its place."""
    return _blank(_LAST_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def parse_toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from error


def table_at(document: Any, path: Sequence[str]) -> dict[str, Any]:
    """The object under `path`; an empty one if it is not there."""
    for depth in range(len(path) + 1):
        if not isinstance(document, dict):
            where = f"`{'.'.join(path[:depth])}`" if depth else "the top level"
            raise ValueError(f"{where} is not an object")
        if depth < len(path):
            document = document.get(path[depth], {})
    return dict(document)


def set_json(text: str, path: Sequence[str], values: Mapping[str, Any]) -> str:
    """`text` is valid, and holds only objects along `path`."""
    for key, value in values.items():
        text = _splice(text, _plain(text).index("{"), [*path, key], value, _indentation(text), 1)
    return text


def append_json(text: str, path: Sequence[str], item: Any) -> str:
    """Add to the end of the list at `path`, which is made if it is not there. Its other items keep their text."""
    unit = _indentation(text)
    if path[-1] not in table_at(parse_json(text), path[:-1]):
        text = set_json(text, path[:-1], {path[-1]: []})
    found = _Member(_plain(text).index("{"), len(text))
    for key in path:
        found = _members(text, found.value)[0][key]
    margin = "\n" + unit * len(path)
    spelled = f"\n{json.dumps(item, ensure_ascii=False, indent=unit)}".replace("\n", margin + unit)
    return _add_last(text, found.end - 1, spelled, margin)


def _add_last(text: str, close: int, added: str, margin: str) -> str:
    """To the object or list that ends at `close`, after any comment there. `margin` is that of its bracket."""
    bare, before = _blank(_COMMENT, text)[:close].rstrip(), text[:close].rstrip()
    gap = text[len(before) : close]
    if bare.endswith(","):
        added += ","
    elif not bare.endswith(("[", "{")):
        before = f"{before[: len(bare)]},{before[len(bare) :]}"
    return before + added + (gap if "\n" in gap else margin) + text[close:]


def _indentation(text: str) -> str:
    indented = re.search(r"^[ \t]+(?=\")", _plain(text), re.MULTILINE)
    return indented[0] if indented else "  "


def set_toml(text: str, path: Sequence[str], values: Mapping[str, Any]) -> str:
    if not values:
        return text
    import tomlkit

    document, expected = tomlkit.parse(text), parse_toml(text)
    # A shell command reads better in single quotes than with each of its own quotes escaped.
    quoted = {
        key: tomlkit.string(value, literal=True)
        for key, value in values.items()
        if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable()
    }
    _assign(document, path, {**values, **quoted})
    _assign(expected, path, values)
    merged = tomlkit.dumps(document)
    # A table added among dotted keys swallows the keys after it.
    if parse_toml(merged) != expected:
        name = ".".join(path)
        raise ValueError(
            f"`{name}` cannot be added without moving other keys; add a [{name}] table at the end"
        )
    return merged


def _assign(table: Any, path: Sequence[str], values: Mapping[str, Any]) -> None:
    missing = list(path)
    while missing and missing[0] in table:
        table = table[missing.pop(0)]
    nested = dict(values)
    for key in reversed(missing):
        nested = {key: nested}
    for key, value in nested.items():
        table[key] = value


def _splice(text: str, brace: int, path: list[str], value: Any, unit: str, depth: int) -> str:
    members, close = _members(text, brace)
    key, *below = path
    if key in members and below:
        return _splice(text, members[key].value, below, value, unit, depth + 1)
    for inner in reversed(below):
        value = {inner: value}
    margin = "\n" + unit * depth
    spelled = json.dumps(value, ensure_ascii=False, indent=unit if below else None).replace("\n", margin)
    if key in members:
        return text[: members[key].value] + spelled + text[members[key].end :]
    added = f"{margin}{json.dumps(key)}: {spelled}"
    return _add_last(text, close, added, "\n" + unit * (depth - 1))


def _members(text: str, brace: int) -> tuple[dict[str, _Member], int]:
    """Where each member of the object at `brace` stands, and where the object closes."""
    text = _plain(text)
    members, at = {}, _skip(text, brace + 1)
    while text[at] != "}":
        key, after = _DECODER.raw_decode(text, at)
        value = _skip(text, after)
        _, end = _DECODER.raw_decode(text, value)
        members[key], at = _Member(value, end), _skip(text, end)
    return members, at


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
