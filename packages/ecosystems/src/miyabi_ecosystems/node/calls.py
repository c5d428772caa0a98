"""Put the tests of a JavaScript or TypeScript file, and their calls, through `hooks/calls.cjs`."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from miyabi_ecosystems.node.grammar import WORDS, claim, defines, is_foreign
from miyabi_ecosystems.node.probes import unchecked
from miyabi_ecosystems.source.calls import Number
from miyabi_ecosystems.source.language import words
from miyabi_ecosystems.source.probing import Insertion, around
from miyabi_ecosystems.source.syntax import Node

# The recorder is evaluated here and not imported, so that it shares the test's globals whatever the runner.
_LOADER = """
;function _miyabi() {
  if (!globalThis["_miyabiCalls"]) {
    var node = globalThis["process"];
    var load = node["getBuiltinModule"] || node["_miyabiRequire"];
    var folder = node.env["MIYABI_CALLS"];
    Function("require", "folder", load("fs").readFileSync(folder + "/node/calls.cjs", "utf8"))(load, folder);
  }
  return globalThis["_miyabiCalls"];
}
"""
_LEFT_ALONE = words(
    "require import super eval console sinon Promise setTimeout setImmediate setInterval done"
)
# Runners move or read these as source.
_HOISTED = words("jest vi")
_ASSERTS = words("expect assert t tap")
_EACH = {"beforeEach": "before", "setup": "before", "afterEach": "after", "teardown": "after"}
_RUNNING = words("expression_statement call_expression new_expression")
_CALLBACKS = words("done cb callback finish finished next")


def instrument(path: str, root: Node, number: Number, added: Collection[int]) -> Iterator[Insertion]:
    yield unchecked(root)
    for node in root.parts:
        if node.kind == "import_statement" and not set(added).isdisjoint(
            range(node.line, node.last_line + 1)
        ):
            yield from _lenient(node)
    yield from _Walk(path, number).inside(root)
    yield Insertion(len(root.source), _LOADER)


def when_true(operand: Node, call: str, number: int) -> list[Insertion]:
    return around(operand, "((", f') && (typeof {call} == "function" && {call}({number}), true))')


def _lenient(statement: Node) -> Iterator[Insertion]:
    """A module that imports a name which is not there does not load at all."""
    source = statement.get("source")
    clause = next((part for part in statement.parts if part.kind == "import_clause"), None)
    if not (source and clause) or is_foreign((source.content,)) or "type" in statement.operator.split():
        return
    for named in (part for part in clause.parts if part.kind == "named_imports"):
        values = (part for part in named.parts if "type" not in part.operator.split())
        pairs = ", ".join(f"{part.text_of('name')}: {part.parts[-1].text}" for part in values)
        module = f"_miyabi{statement.start}"
        yield Insertion(named.start, f"* as {module}", skip=named.end - named.start)
        yield Insertion(statement.end, f"; const {{ {pairs} }} = {module};", closes=True)


@dataclass
class _Walk:
    path: str
    number: Number

    def inside(self, node: Node) -> Iterator[Insertion]:
        if node.kind == "call_expression" and node.chain[0] in _HOISTED:
            return
        if node.kind in WORDS.functions:
            yield from self._test_or_hook(node)
        if _is_observed(node):
            yield from self._observed(node)
        for part in node.parts:
            yield from self.inside(part)

    def _test_or_hook(self, function: Node) -> Iterator[Insertion]:
        call = function.parent and function.parent.parent
        if not (call and function in call.arguments and call.parent):
            return
        parameters = function.get("parameters")
        names = [part.text for part in parameters.parts] if parameters else [function.text_of("parameter")]
        calls_back = bool(names) and names[-1].partition(":")[0].strip() in _CALLBACKS
        facts = {"file": self.path, "at": call.start, "callsBack": calls_back}
        if defines(call) == "test" and not any(defines(inner) for inner in function.walk()):
            yield from around(function, f"_miyabi().test({json.dumps(facts)}, ", ")")
        elif when := _EACH.get(call.chain[-1]):
            scope = call.parent.parent or call.parent
            facts |= {"from": scope.start, "to": scope.end}
            yield from around(function, f'_miyabi().hook("{when}", {json.dumps(facts)}, ', ")")

    def _observed(self, node: Node) -> Iterator[Insertion]:
        if node.kind == "expression_statement":
            if claim(node.bare):
                yield from around(
                    node, "try { ", " } catch (_miyabiError) { _miyabi().failed(_miyabiError); }"
                )
            return
        assertion = _assertion_around(node)
        if assertion and node is _first_name(assertion):
            made = claim(assertion)
            yield from around(node, "_miyabi().assertion(", f", {json.dumps(bool(made and made.raises))})")
            return
        if _is_operand(node):
            yield from around(node, f"_miyabi().value({self.number(node, None)}, ", ")")
        if node.kind in ("call_expression", "new_expression") and not assertion:
            yield from self._call(node)

    def _call(self, node: Node) -> Iterator[Insertion]:
        callee, given = node.get("function", "constructor"), node.get("arguments")
        if not (callee and given) or given.kind != "arguments" or defines(node):
            return
        if b"?." in node.source[callee.start : given.start]:
            return
        chain, owner = callee.chain, callee.get("object")
        if chain[0] in _LEFT_ALONE or chain[-1] in _EACH or callee.text_of("property").startswith("#"):
            return
        site = self.number(node, callee)
        if node.kind == "new_expression":
            yield from around(callee, f"(_miyabi().call({site}, ", "))")
        elif owner:
            yield from around(owner, f"_miyabi().on({site}, ", ")")
        else:
            yield from around(callee, f"_miyabi().call({site}, ", ")")


def _is_observed(node: Node) -> bool:
    """Whether it may be a call, an assertion or a part of one, in a function."""
    is_name = node.kind == "identifier" and node.text in _ASSERTS
    if not (node.kind in _RUNNING or is_name or _is_operand(node)):
        return False
    return any(up.kind in WORDS.functions for up in node.ancestors())


def _first_name(node: Node) -> Node:
    while inner := node.get("function", "object"):
        node = inner
    return node


def _assertion_around(node: Node) -> Node | None:
    """The `expect(a).toBe(b)` or `assert.equal(a, b)` of whose chain this node is a link."""
    while node.field in ("function", "object") and node.parent:
        node = node.parent
    return node if _first_name(node).text in _ASSERTS and claim(node) else None


def _is_operand(node: Node) -> bool:
    """The value that an assertion looks at."""
    given = node.parent
    if not (given and given.kind == "arguments" and given.parent) or node.is_literal:
        return False
    if node.kind in WORDS.functions or node.kind in WORDS.tables or node.kind == "spread_element":
        return False
    callee = given.parent.get("function")
    is_first_call = callee is not None and "(" not in callee.text
    return is_first_call and node in given.parts[:2] and _assertion_around(given.parent) is not None
