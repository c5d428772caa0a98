"""Probes in Go."""

import json
from collections.abc import Iterator
from itertools import pairwise

from miyabi_ecosystems.source.probing import LIMIT, Insertion, Recorder
from miyabi_ecosystems.source.syntax import Node

SEES_LOADING = False
MARKS_TESTS = True
_IMPORTS = '; import ({name}os "os"; {name}fmt "fmt"; {name}atomic "sync/atomic")'
_RECORDER = """
var {name}counts [1 << 16]uint32

func {name}(number int) {{
	if count := &{name}counts[number&(1<<16-1)]; {name}atomic.LoadUint32(count) < {limit} {{
		{name}atomic.AddUint32(count, 1)
		log, _ := {name}os.OpenFile({log}, {name}os.O_WRONLY|{name}os.O_APPEND|{name}os.O_CREATE, 0666)
		{name}fmt.Fprintln(log, {name}os.Getpid(), number)
		log.Close()
	}}
}}
"""


def is_place(node: Node) -> bool:
    return node.named and not node.is_comment and bool(node.parent and node.parent.kind == "statement_list")


def is_blind(node: Node) -> bool:
    return False


def is_stub(place: Node) -> bool:
    return place.text.startswith("panic(") and "implemented" in place.text


def probe(place: Node, call: str, number: int) -> list[Insertion]:
    return [Insertion(place.start, f"{call}({number}); ")]


def recorder(root: Node, recorder: Recorder) -> Iterator[Insertion]:
    for clause in (node for node in root.parts if node.kind == "package_clause"):
        yield Insertion(clause.end, _IMPORTS.format(name=recorder.name))
        text = _RECORDER.format(
            name=recorder.name, log=json.dumps(recorder.log, ensure_ascii=False), limit=LIMIT
        )
        yield Insertion(len(root.source), text)


def test_starts(test: Node) -> Iterator[Node]:
    """A parallel test is paused, and resumes after other tests have run."""
    places = list(filter(is_place, test.walk()))
    yield from places[:1]
    for place, following in pairwise(places):
        if place.bare.chain[-1] == "Parallel":
            yield following
