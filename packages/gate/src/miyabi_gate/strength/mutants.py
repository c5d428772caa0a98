"""A few wrong versions of each changed line."""

from collections import defaultdict
from itertools import zip_longest

from miyabi_ecosystems.source.mutations import mutations
from miyabi_ecosystems.source.syntax import Node
from miyabi_gate.changes.hunks import Hunks
from miyabi_gate.changes.sources import Edit, Source, shown, shown_edit

_FOR_A_LINE = 3


def find_mutants(changes: list[Hunks]) -> list[Edit]:
    """Every line's most telling mutant comes before any line's second, since time may run out."""
    lines: defaultdict[tuple[Source, int], list[tuple[int, Edit]]] = defaultdict(list)
    for hunks in changes:
        source = hunks.source
        changed = {inner for node in hunks.changed for inner in node.walk()}
        undone = {(edit.start, edit.end, edit.text) for edit in hunks.edits}
        for node in (node for node in source.added if node in changed):
            for rank, text in mutations(source.new.language, node):
                if (node.start, node.end, text) not in undone:
                    edit = Edit.of(source, node, text, _said(node, text))
                    lines[source, node.line].append((rank, edit))
    best = (sorted(found, key=_rank)[:_FOR_A_LINE] for found in lines.values())
    return [edit for turn in zip_longest(*best) for _, edit in sorted(filter(None, turn), key=_rank)]


def _rank(ranked: tuple[int, Edit]) -> int:
    return ranked[0]


def _said(node: Node, text: str) -> str:
    if node.kind == "expression_statement":
        return f"the call {shown(node.text)} was dropped"
    return shown_edit(node.text, "changed", text)
