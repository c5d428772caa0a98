"""A stretch of code in any language, and what can be asked of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from miyabi_ecosystems.source.language import Binding, Language, Mark
from miyabi_ecosystems.source.syntax import Node, is_docstring

_OWNERS = {"self", "this", "cls", "exports", "prototype", "root", "window", "global", "globalThis"}
_DEFINITIONS = (
    "_definition",
    "_declaration",
    "_item",
    "_spec",
    "_signature",
    "enum_variant",
    "export_specifier",
)


@dataclass(frozen=True)
class Call:
    """`chain` holds the names that lead to what is called."""

    chain: tuple[str, ...]
    code: "Code"


@dataclass(frozen=True, eq=False)
class Code:
    """`nodes`, less `holes`."""

    language: Language
    nodes: tuple[Node, ...]
    holes: frozenset[Node] = frozenset()

    def of(self, *nodes: Node) -> "Code":
        return Code(self.language, nodes)

    @cached_property
    def all(self) -> list[Node]:
        return [inner for node in self.nodes for inner in node.walk(self.holes)]

    @cached_property
    def text(self) -> str:
        """Spelled one way whatever the formatter, and without comments."""
        return " ".join(token for token in self._tokens(shaped=False) if token not in ",;()")

    @cached_property
    def shape(self) -> list[str]:
        """Equal for two pieces of code only if they mean the same to a compiler and to tools."""
        return list(self._tokens(shaped=True))

    @cached_property
    def source(self) -> list[tuple[int, str]]:
        """Its lines as written, with their numbers."""
        lines: list[tuple[int, str]] = []
        for node in self.nodes:
            text = bytearray(node.source[node.start : node.end])
            for hole in sorted(self.holes, key=lambda hole: -hole.start):
                if node.start <= hole.start < node.end:
                    text[hole.start - node.start : hole.end - node.start] = b"\n" * hole.text.count("\n")
            lines += enumerate(text.decode().split("\n"), node.line)
        return [(number, line) for number, line in lines if line.strip()]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.text for node in self.all if node.is_name)

    @cached_property
    def strings(self) -> frozenset[str]:
        return frozenset(node.content for node in self.all if node.is_string)

    @cached_property
    def literals(self) -> frozenset[str]:
        return frozenset(node.content for node in self.all if node.is_literal)

    @cached_property
    def comments(self) -> list[str]:
        return [_said(node) for node in self.all if node.is_comment]

    @cached_property
    def calls(self) -> list[Call]:
        found = ((node, self.language.callee(node)) for node in self.all if node.named)
        return [Call(callee.chain, self.of(node)) for node, callee in found if callee]

    @cached_property
    def bindings(self) -> list[Binding]:
        return [binding for node in self.all if node.named for binding in self.language.bindings(node)]

    @cached_property
    def marked(self) -> list[tuple[Mark, Node]]:
        return [(mark, node) for node in self.all if node.named and (mark := self.language.mark(node))]

    @cached_property
    def marks(self) -> Counter[Mark]:
        return Counter(mark for mark, _ in self.marked)

    @cached_property
    def definitions(self) -> dict[str, bool]:
        """The names that other files could use, and for each whether it is plain data."""
        found: dict[str, bool] = {}
        functions = self.language.WORDS.functions
        for node in (node for node in self.all if node.named and node.children):
            bound = list(self.language.bindings(node))
            named = node.kind.endswith(_DEFINITIONS) and not node.kind.startswith(
                ("parameter", "field", "import")
            )
            if not (bound or named):
                continue
            local = any(up.kind in functions for up in node.ancestors())
            if named and not local and (name := node.get("alias", "name")):
                found[name.text] = False
            for item in bound:
                if (not local or _OWNERS.intersection(item.target[:-1])) and not (
                    item.origin and self.language.is_foreign(item.origin)
                ):
                    found[item.target[-1]] = item.value is not None and self._is_data(item.value)
        return {name: data for name, data in found.items() if name not in ("", "_", "exports", "default")}

    def _is_data(self, value: Node) -> bool:
        return not value.is_name and not any(
            node.kind in self.language.WORDS.functions
            or node.kind in ("regex", "class")
            or self.language.callee(node)
            for node in value.walk()
        )

    def _tokens(self, shaped: bool) -> Iterator[str]:
        stack: list[Node | None] = list(self.nodes[::-1])
        while stack:
            node = stack.pop()
            if node is None:
                yield "»"
            elif node in self.holes or is_docstring(node) or (shaped and _is_trailing_comma(node)):
                continue
            elif node.is_comment:
                if self.nodes[-1].is_comment or self._is_obeyed(node, shaped):
                    yield _said(node)
            elif node.is_string:
                prefix = node.text[: len(node.text) - len(node.text.lstrip("bBfFrR`"))]
                yield prefix + repr(node.content)
            elif not node.children:
                yield node.text if node.parent else ""
            else:
                if shaped and node.parent:
                    yield f"«{node.kind}"
                    stack.append(None)
                stack += node.children[::-1]

    def _is_obeyed(self, comment: Node, shaped: bool) -> bool:
        """Whether it is a directive, or continues what an example must print, or is C code for cgo."""
        said = _said(comment)
        if said.startswith("@ts-expect-error") or (
            shaped and said.startswith(self.language.WORDS.directives)
        ):
            return True
        if "output:" not in self.language.WORDS.directives or not comment.parent:
            return False
        if not comment.parent.parent:
            return shaped and b'import "C"' in comment.source
        return any(
            c.is_comment and c.start <= comment.start and self.language.claim(c)
            for c in comment.parent.children
        )


def _said(comment: Node) -> str:
    text = comment.text
    return (text[1:] if text.startswith("#") else text.lstrip("/*").removesuffix("*/")).strip("* \t\n")


def _is_trailing_comma(node: Node) -> bool:
    above = node.parent
    if node.kind != "," or not above or above.kind in ("subscript", "token_tree") or len(above.children) < 4:
        return False
    return above.children[-2] is node and above.children[-3].named and not above.children[-1].named
