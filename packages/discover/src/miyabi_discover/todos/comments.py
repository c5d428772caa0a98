"""Ask a grammar which comments lie at given offsets."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node, Parser

from miyabi_discover.todos.languages import grammar
from miyabi_discover.todos.python_windows import windows

_NEXT_LINE = re.compile(rb"[ \t]*\n([ \t]*)(?=\S)")
# Nodes that a grammar leaves as raw text, and the grammar that can read them.
_EMBEDDED = {
    "script_element": "typescript",
    "style_element": "css",
    "html_block": "html",
    "html_tag": "html",
    "inline": "markdown_inline",
    # A C macro's body. Java has the same strings and comments, and no macros.
    "preproc_arg": "java",
}
_LINE_OPENERS = (b"#", b"//", b"--")
_TALLEST_STACK = 200


class Comment(NamedTuple):
    """A block comment, or a line comment with those stacked directly under it."""

    start: int
    end: int


def comments_at(source: bytes, language: str, offsets: list[int]) -> list[Comment]:
    """In order, each once. `offsets` ascend."""
    if language == "python":
        parts = [(start, end, _parse(text, language)) for start, end, text in windows(source, offsets)]
        if not any(root.has_error for _, _, root in parts):
            return [found for part in parts for found in _search(source, *part, offsets)]
    return list(_search(source, 0, len(source), _parse(source, language), offsets))


def _parse(source: bytes, language: str) -> Node:
    return Parser(grammar(language)).parse(source).root_node


def _search(source: bytes, start: int, end: int, root: Node, offsets: list[int]) -> Iterator[Comment]:
    """`root` is the tree of `source[start:end]`. Offsets outside that range are passed over."""
    done = start
    for offset in offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]:
        if offset < done or not (node := _enclosing(root, offset - start)):
            continue
        first, done = start + node.start_byte, start + node.end_byte
        if language := _embedded(node):
            yield from _search(source, first, done, _parse(source[first:done], language), offsets)
        elif _is_comment(node):
            done = _stack_end(source, start, root, first, done)
            yield Comment(first, done)


def _embedded(node: Node) -> str | None:
    holder = node.parent if node.type == "raw_text" and node.parent else node
    return _EMBEDDED.get(holder.type) if node.type not in ("script_element", "style_element") else None


def _enclosing(root: Node, offset: int) -> Node | None:
    """The comment at `offset`, or the stretch of another language that may hold one."""
    node, found = root.descendant_for_byte_range(offset, offset + 1), None
    # Some grammars give a comment children, though none goes deeper than this.
    for _ in range(3):
        if node is None or (node == root and node.type == "inline"):
            break
        if _is_comment(node) or _embedded(node):
            found = node
        node = node.parent
    return found


def _is_comment(node: Node) -> bool:
    # HTML's grammar sees a comment even inside an attribute's quotes.
    return "comment" in node.type.lower() and not (
        node.parent and node.parent.type == "quoted_attribute_value"
    )


def _stack_end(source: bytes, shift: int, root: Node, start: int, end: int) -> int:
    column = start - source.rfind(b"\n", 0, start) - 1
    for _ in range(_TALLEST_STACK if source.startswith(_LINE_OPENERS, start) else 0):
        # A few grammars count the newline into a line comment.
        gap = _NEXT_LINE.match(source, end - source.endswith(b"\n", 0, end))
        if not gap or len(gap[1]) != column or source[gap.end()] != source[start]:
            break
        below = _enclosing(root, gap.end() - shift)
        if not below or not _is_comment(below) or below.end_byte + shift <= end:
            break
        end = below.end_byte + shift
    return end
