"""Syntax trees. tree-sitter is met here alone, and a grammar is imported when its first file is read."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tree_sitter

_MAX_BYTES = 1_000_000
# Readers recurse on expressions, so a deeper tree counts as one that does not parse.
_MAX_DEPTH = 200
_ESCAPE = re.compile(r"""\\(["'])|\\.""")
_STRINGS = {"string", "template_string", "raw_string", "heredoc_body", "char_literal", "rune_literal"}
_STRINGS |= {"string_literal", "raw_string_literal", "interpreted_string_literal"}
_CONSTANTS = {"integer", "float", "number", "true", "false", "none", "null", "nil", "undefined", "regex"}
_CONSTANTS |= {"int_literal", "integer_literal", "float_literal", "boolean_literal"}
_NAMES = {"this", "self", "super", "crate", "word", "variable_name", "import", "primitive_type"}
_NAMES |= {"shorthand_property_identifier_pattern"}
_WRAPPERS = {"parenthesized_expression", "await", "await_expression", "try_expression", "non_null_expression"}
_WRAPPERS |= {"as_expression", "satisfies_expression", "expression_statement", "literal_element"}
_WRAPPERS |= {"command_name", "reference_expression"}


class Node:
    """`field` is its part in its parent. `start` and `end` count bytes of `source`; `line` counts from 1."""

    __slots__ = (
        "children",
        "end",
        "field",
        "kind",
        "last_line",
        "line",
        "named",
        "parent",
        "source",
        "start",
    )

    def __init__(self, raw: "tree_sitter.Node", field: str | None, parent: "Node | None", source: bytes):
        self.kind, self.named, self.field, self.parent = raw.type, raw.is_named, field, parent
        self.start, self.end, self.source = raw.start_byte, raw.end_byte, source
        self.line, self.last_line = raw.start_point[0] + 1, raw.end_point[0] + 1
        self.children: list[Node] = []

    @property
    def text(self) -> str:
        return self.source[self.start : self.end].decode(errors="replace")

    @property
    def indent(self) -> str:
        """Of the line on which it starts."""
        line = self.source[self.source.rfind(b"\n", 0, self.start) + 1 : self.start]
        return line[: len(line) - len(line.lstrip())].decode()

    @property
    def is_comment(self) -> bool:
        return self.kind.endswith("comment")

    @property
    def is_string(self) -> bool:
        return self.named and self.kind in _STRINGS

    @property
    def is_literal(self) -> bool:
        return self.named and (self.kind in _STRINGS or self.kind in _CONSTANTS)

    @property
    def is_name(self) -> bool:
        return self.named and (self.kind.endswith("identifier") or self.kind in _NAMES) and not self.parts

    @property
    def parts(self) -> list["Node"]:
        """Its children, less punctuation, keywords and comments."""
        return [child for child in self.children if child.named and not child.is_comment]

    @property
    def content(self) -> str:
        """A string without its prefix and quotes; of any other node, its text."""
        if not self.is_string or self.kind == "heredoc_body":
            return self.text
        text = self.text.lstrip("bBcfFrRtuU").strip("#")
        quotes = 3 if len(text) >= 6 and text[:3] in ('"""', "'''") else 1
        if self.text[0] in "rR`" or self.kind.startswith("raw") or "\\" not in text:
            return text[quotes:-quotes]
        # Formatters swap the quotes, and with them which of them is escaped.
        return _ESCAPE.sub(lambda escape: escape[1] or escape[0], text[quotes:-quotes])

    @property
    def bare(self) -> "Node":
        """The expression inside any parentheses, `await` and the like."""
        node = self
        while node.kind in _WRAPPERS and node.parts:
            node = node.get("value") or node.parts[0]
        return node

    @property
    def arguments(self) -> list["Node"]:
        given = self.get("arguments")
        return given.parts if given else []

    @property
    def operator(self) -> str:
        return " ".join(child.kind for child in self.children if not child.named)

    @property
    def chain(self) -> tuple[str, ...]:
        """The names along `a.b(c).d[0]`: a, b, d. The first is empty if it starts from no name."""
        names: list[str] = []
        node: Node | None = self.bare
        while node and not node.is_name:
            scope = node.get("path", "package")
            if member := node.get("name") if scope else node.get("attribute", "property", "field"):
                names.append(member.text)
            node = scope or node.get("function", "constructor", "macro", "object", "operand", "value", "type")
            node = node and node.bare
        return (node.text if node else "", *reversed(names))

    def get(self, *fields: str) -> "Node | None":
        for field in fields:
            for child in self.children:
                if child.field == field:
                    return child
        return None

    def text_of(self, field: str) -> str:
        child = self.get(field)
        return child.text if child else ""

    def walk(self, without: Collection["Node"] = ()) -> Iterator["Node"]:
        stack = [self]
        while stack:
            node = stack.pop()
            if node not in without:
                yield node
                stack += node.children[::-1]

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent


def is_docstring(node: Node) -> bool:
    if node.kind != "expression_statement" or [part.kind for part in node.parts] != ["string"]:
        return False
    return not any(part.kind == "interpolation" for part in node.parts[0].parts)


def parse(grammar: str, text: str, blank: Collection[Node] = ()) -> Node | None:
    """None if it does not parse. `blank` are nodes of an earlier parse, which this one takes for spaces."""
    source = text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace")
    if len(source) > _MAX_BYTES:
        return None
    shown = bytearray(source + b"\n")
    for node in blank:
        shown[node.start : node.end] = b" " * (node.end - node.start)
    tree = _parser(grammar).parse(bytes(shown))
    return None if tree.root_node.has_error else _copy(tree, source)


@cache
def _grammar(name: str) -> "tree_sitter.Language":
    import tree_sitter

    module, _, function = name.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function or "language")())


def _parser(grammar: str) -> "tree_sitter.Parser":
    import tree_sitter

    # A new one each time, since threads cannot share a parser.
    return tree_sitter.Parser(_grammar(grammar))


def _copy(tree: "tree_sitter.Tree", source: bytes) -> Node | None:
    cursor = tree.walk()
    root = Node(tree.root_node, None, None, source)
    path = [root]
    while len(path) < _MAX_DEPTH:
        if path[-1].is_comment or not cursor.goto_first_child():
            path.pop()
            while path and not cursor.goto_next_sibling():
                cursor.goto_parent()
                path.pop()
            if not path:
                return root
        assert cursor.node
        node = Node(cursor.node, cursor.field_name, path[-1], source)
        path[-1].children.append(node)
        path.append(node)
    return None
