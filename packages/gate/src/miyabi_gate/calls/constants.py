"""The constants of the changed code, at which its behaviour is likeliest to turn."""

import re
from collections.abc import Iterator, Sequence

from miyabi_ecosystems.source.behaviour import behaving
from miyabi_ecosystems.source.syntax import Node
from miyabi_gate.calls.nudges import Constants
from miyabi_gate.calls.probes import Side
from miyabi_gate.strength.literals import value_of

_LONGEST, _MOST_OWN = 40, 6
_NULLS = ("none", "null", "undefined", "??", "optional_chain")
_ALLOWS_NULL = re.compile(r"\b(?:None|Optional|Any|null|any|unknown|object|Nullable|Maybe)\b")
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\s": " ", "\\\\": "\\"}


def read_constants(sides: Sequence[Side]) -> Constants:
    """One that only one side has on its changed lines comes first."""
    old, new = (
        [node for side in sides if side.is_new == is_new for node in side.tokens] for is_new in (False, True)
    )
    was, now = ([value for node in nodes for value in _values(node)] for nodes in (old, new))
    around = (node for side in sides for function in side.functions for node in behaving(function))
    own = [value for value in (*was, *now) if (value in was) != (value in now)]
    values = dict.fromkeys([*own, *was, *now, *(value for node in around for value in _values(node))])
    return Constants(
        numbers=tuple(value for value in values if not isinstance(value, str)),
        texts=tuple(value for value in values if isinstance(value, str) and 0 < len(value) <= _LONGEST),
        own=tuple(dict.fromkeys(value for value in own if len(str(value)) <= _LONGEST))[:_MOST_OWN],
        options=tuple(dict.fromkeys(node.text for node in (*new, *old) if _is_read(node)))[:_MOST_OWN],
        had_null=any(node.kind in _NULLS and _is_a_test(node) for node in old),
        never_null=frozenset(found for side in sides if not side.is_new for found in _never_null(side)),
    )


def _never_null(side: Side) -> Iterator[tuple[str, int | str]]:
    """A type's name is looked up in its own file. One from another file is taken to forbid null."""
    top = (node.get("declaration") or node.bare for node in side.code.nodes[0].parts)
    types = {named.text: node.text for node in top if (named := node.get("name", "left"))}
    for function in (node for node in side.code.nodes[0].walk() if node.get("parameters") and node.parent):
        name = function.text_of("name") or (function.parent.text_of("name") if function.parent else "")
        listed = function.get("parameters")
        parameters = [one for one in (listed.parts if listed else ()) if one.text not in ("self", "cls")]
        for position, parameter in enumerate(parameters):
            words = re.findall(r"\w+", parameter.text_of("type"))
            declared = " ".join([parameter.text, *(types.get(word, "") for word in words)])
            if words and not _ALLOWS_NULL.search(declared):
                yield from ((name, position), (name, parameter.parts[0].text))


def _is_read(name: Node) -> bool:
    """As `secure` is in `this.secure`, and `trim` is not in `text.trim()`."""
    return name.field == "property" and name.parent is not None and name.parent.field != "function"


def _is_a_test(null: Node) -> bool:
    above = null.parent.kind if null.parent else ""
    return null.kind in _NULLS[3:] or above in ("comparison_operator", "binary_expression")


def _values(node: Node) -> Iterator[str | float]:
    """Of a pattern or a template, also its words and its signs."""
    value = value_of(node.parent if node.kind == "regex_pattern" and node.parent else node)
    if not isinstance(value, str):
        yield from [] if value is None else [value]
        return
    text = re.sub(
        r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0][1:] * (not escape[0][1].isalpha())), value
    )
    yield text
    if "\\" in value or re.search(r"[\[{(|^]", value):
        yield from re.findall(r"[A-Za-z]{2,}|[^\w\[\]{}()|^$*+?]", text)
        yield from map(float, re.findall(r"\d+", text))
