"""What lies downstream of a vertex, in one pass over a graph that may have loops."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from miyabi_discover.flows.export import too_large

MAX_PAIRS = 5_000_000
Label = TypeVar("Label")


class Reach(Generic[Label]):
    """Tarjan's algorithm: the vertices of a loop share one answer, built from the answers below it."""

    def __init__(
        self, edges: Mapping[Hashable, Sequence[Hashable]], labels: Mapping[Hashable, Label]
    ) -> None:
        self._edges, self._labels = edges, labels
        self._answers: dict[Hashable, frozenset[Label]] = {}
        self._pairs = 0

    def __call__(self, start: Hashable) -> frozenset[Label]:
        """The labels of `start` and of every vertex that it leads to."""
        if start not in self._answers:
            self._explore(start)
        return self._counted(self._answers[start])

    def _explore(self, start: Hashable) -> None:
        # Iterative, since a chain of nodes can be longer than Python's stack is deep.
        unsettled, lowest = [start], {start: 0}
        path: list[tuple[Hashable, int, Iterator[Hashable]]] = [(start, 0, iter(self._edges.get(start, ())))]
        while path:
            vertex, position, targets = path[-1]
            for target in targets:
                if target in self._answers:
                    continue
                if target not in lowest:
                    lowest[target] = len(unsettled)
                    path.append((target, len(unsettled), iter(self._edges.get(target, ()))))
                    unsettled.append(target)
                    break
                lowest[vertex] = min(lowest[vertex], lowest[target])
            else:
                path.pop()
                if lowest[vertex] == position:
                    self._settle(unsettled[position:])
                    del unsettled[position:]
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[vertex])

    def _settle(self, loop: list[Hashable]) -> None:
        targets = (target for vertex in loop for target in self._edges.get(vertex, ()))
        below = {self._answers[target] for target in targets if target in self._answers}
        own = frozenset(self._labels[vertex] for vertex in loop if vertex in self._labels)
        # Along a chain the answer is shared, not copied.
        only = next(iter(below)) if len(below) == 1 else None
        answer = only if only is not None and own <= only else own.union(*map(self._counted, below))
        self._answers.update(dict.fromkeys(loop, answer))

    def _counted(self, labels: frozenset[Label]) -> frozenset[Label]:
        self._pairs += len(labels)
        if self._pairs > MAX_PAIRS:
            raise too_large(f"The flows join more than {MAX_PAIRS:,} pairs of a node and an effect")
        return labels
