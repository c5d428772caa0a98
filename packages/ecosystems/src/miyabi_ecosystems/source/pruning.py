"""Take out of a test file what needs certain names, so that the rest of it loads without them."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from miyabi_ecosystems.source.blocks import Block, outline
from miyabi_ecosystems.source.syntax import Node

_LISTS = ("import_from_statement", "named_imports", "object_pattern", "use_list")


class Pruned(NamedTuple):
    """`tests` are the names of those that were taken out."""

    text: str
    tests: frozenset[str]


def without_names(path: str, text: str, names: Collection[str], *, inline: bool) -> Pruned:
    """With `inline`, the file is source, of which only the tests are touched."""
    blocks = outline(path, text, inline=inline) or []
    lost = set(names)
    cuts: list[Node] = []
    for block in (block for block in blocks if block.kind == "import"):
        for nodes, bound in _imports_of(block, names):
            cuts += nodes
            lost |= bound
    gone: set[Block] = set()
    while found := [b for b in blocks if b not in gone and b.kind != "import" and _needs(b, lost, gone)]:
        gone.update(found)
        lost |= {block.name for block in found if block.kind == "helper" and block.name}
    if not (cuts or gone):
        return Pruned(text, frozenset())
    source = bytearray(blocks[0].code.nodes[0].source)
    for node in (*cuts, *(node for block in gone for node in block.code.nodes)):
        source[node.start : node.end] = re.sub(rb"[^\n]", b" ", source[node.start : node.end])
    edits = sorted(_mends(blocks, gone), reverse=True)
    for start, end, replacement in edits:
        source[start:end] = replacement
    return Pruned(source.decode(), frozenset(block.name for block in gone if block.is_test))


def _needs(block: Block, lost: set[str], gone: set[Block]) -> bool:
    if block.within in gone or not lost.isdisjoint(block.code.names):
        return True
    # A suite with nothing left in it is an error to some compilers and runners.
    inside = [other for other in block.file.blocks if other.within is block]
    return bool(inside) and gone.issuperset(inside)


def _imports_of(block: Block, names: Collection[str]) -> Iterator[tuple[list[Node], set[str]]]:
    """The nodes that import one of `names`, each time with the names that they bind."""
    code = block.code
    bound = {binding.target[0] for node in code.all for binding in code.language.bindings(node)}
    items = [
        item
        for node in code.all
        if node.kind in _LISTS
        for item in node.parts
        if item.field != "module_name" and _words(item) & set(names)
    ]
    named = {name for item in items for name in _words(item) & bound}
    if items and named != bound:
        for item in items:
            siblings = item.parent.children if item.parent else []
            after = siblings[siblings.index(item) + 1 :]
            commas = [node for node in after if node.kind == ","][:1]
            # The last of a list takes the commas after the last one that stays.
            stays = max((node.end for node in siblings if node.named and node not in items), default=0)
            commas += [node for node in siblings if node.kind == "," and node.start >= stays]
            yield [item, *commas], _words(item) & bound
    elif any(_words(node) & set(names) for node in code.nodes):
        yield list(code.nodes), bound


def _words(node: Node) -> set[str]:
    return {*re.findall(r"[\w$]+", node.text), *re.findall(r"[\w$-]+", node.text)}


def _mends(blocks: list[Block], gone: set[Block]) -> Iterator[tuple[int, int, bytes]]:
    """Some compilers refuse an import that is no longer used."""
    language = blocks[0].code.language
    if not (language.EDITING and (mark := language.EDITING.unused_import)):
        return
    used = {
        name for block in blocks if block not in gone and block.kind != "import" for name in block.code.names
    }
    for node in (node for block in blocks if block.kind == "import" for node in block.code.all):
        for binding in language.bindings(node):
            if binding.target[0] not in (*used, ".") and (path := node.get("path")):
                yield node.start, path.start, mark.encode()
