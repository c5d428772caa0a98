"""Probes in JavaScript and TypeScript."""

import json
from collections.abc import Iterator

from miyabi_ecosystems.node.grammar import WORDS
from miyabi_ecosystems.source.probing import LIMIT, Insertion, Recorder, around
from miyabi_ecosystems.source.syntax import Node

SEES_LOADING = True
MARKS_TESTS = True
_LISTS = ("statement_block", "switch_case", "switch_default")
_BRANCHING = ("if_statement", "for_statement", "for_in_statement", "while_statement", "do_statement")
# A declaration is hoisted, so it is there even in a cycle of imports. It names no module in a way that a bundler
# would follow, and keeps its own functions, since tests replace those of `fs`.
_RECORDER = """
;function {name}(number) {{
  try {{
    var own = {name};
    if (!own.counts) {{
      own.counts = {{}};
      var node = typeof process == "object" ? process : globalThis["process"];
      var load = node["getBuiltinModule"] || node["_miyabiRequire"] ||
        node["mainModule"]["require"].bind(node["mainModule"]);
      own.write = load("fs").writeSync;
      own.log = load("fs").openSync({log}, "a");
      own.process = node.pid + "." + load("worker_threads").threadId;
    }}
    own.counts[number] = (own.counts[number] || 0) + 1;
    if (own.counts[number] <= {limit}) (0, own.write)(own.log, own.process + " " + number + "\\n");
  }} catch (error) {{}}
}}
"""
_FOR_CALLS = """
;function {name}(number) {{
  if (globalThis["_miyabiCalls"]) globalThis["_miyabiCalls"].hits.add(number);
}}
"""


def is_place(node: Node) -> bool:
    above = node.parent
    if not (above and node.named) or node.is_comment or node.kind == "statement_block":
        return False
    if above.kind == "arrow_function":
        return node.field == "body"
    is_directive = node.kind == "expression_statement" and node.bare.is_string
    listed = above.kind in _LISTS and node.field != "value" and not is_directive
    return (listed or _is_branch(node)) and any(up.kind in WORDS.functions for up in node.ancestors())


def _is_branch(node: Node) -> bool:
    """A statement that is a branch or a loop's body without braces."""
    above = node.parent.kind if node.parent else ""
    return above == "else_clause" or (above in _BRANCHING and node.field in ("consequence", "body"))


def is_blind(node: Node) -> bool:
    return False


def is_stub(place: Node) -> bool:
    return place.kind == "throw_statement" and "not implemented" in place.text.lower()


def probe(place: Node, call: str, number: int) -> list[Insertion]:
    # A function that is sent elsewhere as text finds no recorder there.
    hit = f'typeof {call} == "function" && {call}({number})'
    if place.parent and place.parent.kind == "arrow_function":
        return around(place, f"({hit}, ", ")")
    return around(place, f"{{ {hit}; ", " }") if _is_branch(place) else [Insertion(place.start, f"{hit}; ")]


def unchecked(root: Node) -> Insertion:
    """After the opening comments, in which runners look for settings, and before any code, as TypeScript asks."""
    first = next((node.start for node in root.parts if node.kind != "hash_bang_line"), len(root.source))
    return Insertion(first, "\n/* eslint-disable */\n// @ts-nocheck\n")


def recorder(root: Node, recorder: Recorder) -> Iterator[Insertion]:
    yield unchecked(root)
    if not recorder.log:
        yield Insertion(len(root.source), _FOR_CALLS.format(name=recorder.name))
        return
    code = (node for node in root.parts if node.kind != "hash_bang_line" and not node.bare.is_string)
    yield Insertion(
        next((node.start for node in code), len(root.source)), f";{recorder.name}({recorder.loaded}); "
    )
    yield Insertion(
        len(root.source), _RECORDER.format(name=recorder.name, log=json.dumps(recorder.log), limit=LIMIT)
    )


def test_starts(test: Node) -> Iterator[Node]:
    if not test.bare.chain[-1].startswith(("after", "teardown")):
        for function in (part for part in test.bare.arguments if part.kind in WORDS.functions):
            body = function.get("body")
            yield from [place for place in (body, *body.parts) if is_place(place)][:1] if body else ()
