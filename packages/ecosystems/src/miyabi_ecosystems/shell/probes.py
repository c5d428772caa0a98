"""Probes in shell scripts. A script's own lines are what a test runs, so they are places too."""

import shlex
from collections.abc import Iterator

from miyabi_ecosystems.source.probing import Insertion, Recorder
from miyabi_ecosystems.source.syntax import Node

SEES_LOADING = True
MARKS_TESTS = False
_LISTS = ("program", "compound_statement", "do_group", "if_statement", "else_clause", "case_item")
# It hands on the status of the command before it, which the next may ask for.
_RECORDER = '{name}() {{ set -- "$?" "$1"; echo "$$ $2" >> {log}; return "$1"; }}; {name} {loaded} && :; '


def is_place(node: Node) -> bool:
    if (
        not (node.parent and node.named)
        or node.is_comment
        or node.field
        or node.kind.endswith(("_clause", "_definition"))
    ):
        return False
    return node.parent.kind in _LISTS


def is_blind(node: Node) -> bool:
    return False


def is_stub(place: Node) -> bool:
    return place.text == ":"


def probe(place: Node, call: str, number: int) -> list[Insertion]:
    return [Insertion(place.start, f"{call} {number} && :; ")]


def recorder(root: Node, recorder: Recorder) -> Iterator[Insertion]:
    for first in root.parts[:1]:
        yield Insertion(first.start, _RECORDER.format(**vars(recorder) | {"log": shlex.quote(recorder.log)}))


def test_starts(test: Node) -> list[Node]:
    return []
