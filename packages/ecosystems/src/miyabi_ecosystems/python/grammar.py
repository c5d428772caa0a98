"""Python, with pytest and unittest."""

import builtins
import sys
from collections.abc import Iterator

from miyabi_ecosystems.source import assertions
from miyabi_ecosystems.source.language import (
    DETAILED,
    EXACT,
    LOOSE,
    Binding,
    Claim,
    Editing,
    Kind,
    Mark,
    Part,
    Words,
    words,
)
from miyabi_ecosystems.source.syntax import Dialect, Node, is_docstring, parse

WORDS = Words(
    functions=words("function_definition lambda"),
    tables=words("list tuple set dictionary"),
    builtins=frozenset(dir(builtins))
    | words("__file__ capsys capfd caplog monkeypatch mocker tmp_path tmpdir request recwarn subtests"),
    directives=(
        *("!", "type:", "noqa", "ruff:", "mypy:", "pragma", "pyright:", "flake8:", "pylint:", "ty:", "nosec"),
        *("-*-", "coding", "cython:", "distutils:", "///"),
    ),
)
_LIBRARIES = words("pytest _pytest mock hypothesis freezegun typing_extensions parameterized")
_HOOKS = ("setup", "teardown", "asyncsetup", "asyncteardown", "pytest_", "load_tests")
_FIXTURES = words("fixture yield_fixture async_fixture")
_RAISES = words("raises warns assertRaises assertRaisesRegex assertWarns assertWarnsRegex deprecated_call")
_SAME = words("assertIs assertIsNone assert_called_with assert_called_once_with assert_awaited_once_with")
_SKIPS = words("skip skipif skipIf skipUnless skipTest SkipTest xfail expectedFailure importorskip")
_BROAD = words("Exception BaseException AssertionError")
_CONTAINERS = words("if_statement try_statement elif_clause else_clause except_clause finally_clause block")
_DIALECT = Dialect(
    wrappers=words("await"),
    inert=words(
        "import_statement import_from_statement future_import_statement pass_statement global_statement"
        " nonlocal_statement type_parameter type_alias_statement"
    ),
)


def read(path: str, text: str, other: str = "") -> Node | None:
    return parse("tree_sitter_python", _DIALECT, text, other, cr_ends_line=True)


def split(root: Node, within: Part | None = None) -> Iterator[Part]:
    parts: dict[object, list[Part]] = {}
    for node in root.parts:
        inner = node.get("definition") or node
        name, body = inner.text_of("name"), inner.get("body")
        if inner.kind == "class_definition" and body and _is_suite(inner):
            suite = Part("suite", name, (node,), frozenset({body}), within)
            parts[name] = [suite, *split(body, suite)]
        elif inner.kind in ("function_definition", "class_definition"):
            # A definition hides an earlier one of the same name.
            parts[name] = [Part(_kind(node, name), name, (node,), within=within)]
        elif node.kind in _CONTAINERS and any(map(_is_test, node.walk())):
            blocks = [part for part in node.parts if part.kind in _CONTAINERS]
            head = Part("suite", "", (node,), frozenset(blocks), within)
            parts[node] = [head, *(part for block in blocks for part in split(block, head))]
        elif not is_docstring(node):
            parts[node] = [Part(*_statement(node, within), (node,), within=within)]
    for found in parts.values():
        yield from found


def _is_test(node: Node) -> bool:
    return node.kind == "function_definition" and node.text_of("name").startswith("test")


def _is_suite(node: Node) -> bool:
    return "TestCase" in node.text_of("superclasses") or any(map(_is_test, node.walk()))


def _kind(node: Node, name: str) -> Kind:
    decorators = (part.parts[0] for part in node.parts if part.kind == "decorator")
    if fixture := next((one for one in decorators if one.chain[-1] in _FIXTURES), None):
        return "hook" if "autouse" in fixture.text else "helper"
    if name.lower().startswith(_HOOKS):
        return "hook"
    return "test" if _is_test(node.get("definition") or node) else "helper"


def _statement(node: Node, within: Part | None) -> tuple[Kind, str]:
    target = node.bare.get("left") if node.bare.kind == "assignment" else None
    if target and target.kind not in ("attribute", "subscript"):
        return ("hook" if target.text in ("pytestmark", "__test__") else "helper"), target.text
    if "import" in node.kind:
        return "import", ""
    inside = [part for block in node.walk() if block.kind == "block" for part in block.parts]
    if inside and all("import" in part.kind or part.bare.kind == "assignment" for part in inside):
        return ("import" if any("import" in part.kind for part in inside) else "hook"), ""
    return ("hook" if within or "__main__" in node.text_of("condition") else "statement"), ""


def inline(root: Node) -> list[Node]:
    classes = ((node, node.get("definition") or node) for node in root.parts)
    return [
        node
        for node, inner in classes
        if inner.text_of("superclasses") in ("(TestCase)", "(unittest.TestCase)")
    ]


def claim(node: Node) -> Claim | None:
    if node.kind == "assert_statement":
        return Claim((node.parts[0],), assertions.of_condition(node.parts[0]))
    if node.kind == "raise_statement" and node.parts and node.parts[0].chain == ("AssertionError",):
        return Claim((node,), LOOSE)
    if node.kind != "call":
        return None
    name, given = node.chain[-1], node.arguments
    if name in _RAISES:
        detailed = name.endswith("Regex") or any(part.text_of("name") == "match" for part in given)
        broad = not given or given[0].text in ("Exception", "BaseException")
        return Claim((node,), (DETAILED if detailed else EXACT) - broad, raises=True)
    if name in ("assertTrue", "assertFalse") and given:
        return Claim((node,), assertions.of_condition(given[0], name == "assertTrue"))
    if name in _SAME:
        return Claim((node,), assertions.of_equality(given) if name == "assertIs" else EXACT)
    if node.chain in (("pytest", "fail"), ("self", "fail")):
        return Claim((node,), LOOSE)
    return None if name in ("check_call", "check_output") else assertions.by_name(node, name, given)


def mark(node: Node) -> Mark | None:
    kind = node.kind
    if kind == "identifier":
        return _skip(node) if node.text in _SKIPS else "shared" if node.text == "autouse" else None
    if kind == "assignment" and node.text_of("left").endswith("__test__"):
        return "skip"
    if kind == "except_clause":
        caught = node.get("value")
        broad = not caught or any(part.text in _BROAD for part in caught.walk())
        return "bypass" if broad and not any(part.kind == "raise_statement" for part in node.walk()) else None
    if kind == "raise_statement" and node.text in (
        "raise SystemExit",
        "raise SystemExit()",
        "raise SystemExit(0)",
    ):
        return "exit"
    if kind in ("comparison_operator", "subscript", "call") and _asks_for_runner(node):
        return "aware"
    return _effect(node) if kind == "call" else None


def _skip(name: Node) -> Mark | None:
    use = name.parent if name.field == "attribute" and name.parent else name
    call = use.parent if use.field == "function" else None
    above = (call or use).parent
    decorates = above is not None and above.kind == "decorator"
    ours = use.chain[0] in ("pytest", "unittest", "self", "mark") or name.text == "SkipTest"
    if not (decorates or ours or (call and use is name)):
        return None
    conditions = [part for part in call.arguments if part.kind != "keyword_argument"] if call else []
    always = name.text in ("skip", "expectedFailure") or (name.text == "xfail" and not conditions)
    return "shelved" if always and (decorates or "mark" in use.chain) else "skip"


def _asks_for_runner(node: Node) -> bool:
    parts = [*node.parts, *node.arguments]
    named = any(part.is_string and part.content in ("pytest", "_pytest", "unittest") for part in parts)
    return named and any(part.chain[:2] in (("sys", "modules"), ("sys", "argv")) for part in parts)


def _effect(call: Node) -> Mark | None:
    chain, given = call.chain, [part.text for part in call.arguments]
    if chain in (("os", "_exit"), ("pytest", "exit")) or (chain[-1] == "exit" and given in ([], ["0"])):
        return "exit"
    if chain[-1] == "suppress" and _BROAD.intersection(given):
        return "bypass"
    lasting = chain in (
        ("setattr",),
        ("delattr",),
        ("os", "chdir"),
        ("os", "putenv"),
        ("importlib", "reload"),
    )
    changes = chain[0] in ("os", "sys") and chain[-1] in ("update", "pop", "insert", "append", "setdefault")
    return "shared" if lasting or changes or ("patch" in chain and chain[-1] == "start") else None


def callee(node: Node) -> Node | None:
    if node.kind == "decorator" and node.parts[0].kind != "call":
        return node.parts[0]
    return node.get("function") if node.kind == "call" else None


def bindings(node: Node) -> Iterator[Binding]:
    kind = node.kind
    if kind in ("import_statement", "import_from_statement"):
        module = node.text_of("module_name")
        for item in (part for part in node.parts if part.field == "name"):
            name = item.text_of("name") or item.text
            origin = f"{module}.{name}" if module else name
            yield Binding((item.text_of("alias") or name.partition(".")[0],), origin=tuple(origin.split(".")))
    elif kind in ("assignment", "augmented_assignment", "for_statement", "for_in_clause", "named_expression"):
        yield from _assigned(node.get("left", "name"), node.get("right", "value"))
    elif kind == "as_pattern" and (alias := node.get("alias")):
        yield from _assigned(alias, node.parts[0])
    elif kind == "call" and (cases := iterated(node)):
        for names in (part for part in node.arguments[0].walk() if part.is_string):
            yield from (Binding((name.strip(),), cases) for name in names.content.split(","))


def _assigned(target: Node | None, value: Node | None) -> Iterator[Binding]:
    if target and target.kind in ("identifier", "attribute", "subscript"):
        yield Binding(target.chain, value, declares=target.is_name)
    elif target:
        for part in target.parts:
            yield from _assigned(part, value)


def iterated(node: Node) -> Node | None:
    if node.kind == "call" and node.chain[-1] == "parametrize" and len(node.arguments) > 1:
        cases = node.arguments[1]
        return cases.get("value") if cases.kind == "keyword_argument" else cases
    if node.kind == "keyword_argument" and node.text_of("name") == "params":
        call = node.parent and node.parent.parent
        return node.get("value") if call and call.chain[-1] == "fixture" else None
    return node.get("right") if node.kind == "for_statement" else None


def is_foreign(origin: tuple[str, ...]) -> bool:
    return origin[0] in sys.stdlib_module_names or origin[0] in _LIBRARIES


def _without(statement: Node) -> str:
    inside = statement.parent.kind if statement.parent else ""
    return "pass" if inside in ("module", "block") and statement.kind != "case_clause" else ""


EDITING = Editing(negation="not ({})", nothing="None", unopposed=(), without=_without)
