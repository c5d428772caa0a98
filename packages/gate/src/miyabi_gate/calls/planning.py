"""Choose the trials: which argument of which recorded call is nudged, and how, within a budget of time."""

import heapq
import json
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, islice
from typing import Any, Literal, NamedTuple

from miyabi_gate.calls.log import Replay, Seen
from miyabi_gate.calls.nudges import Constants, in_turn, near
from miyabi_gate.calls.sites import Sites
from miyabi_gate.strength.literals import is_word

Path = tuple[int | str, ...]

_MOST_TESTS, _MOST_CALLS, _MOST_VALUES, _MOST_PEERS, _MOST_TRIALS = 120, 30, 24, 10, 5000
# What a trial costs besides its test: to plan it, to log it and to compare it.
_SECONDS_BESIDES = 0.0001
_LEAST_DEPTH, _DEPTH_FOR_A_TRIAL = 20, 8
_EDITED_WEIGHT, _NOVEL_WEIGHT = 5, 2
# Their arguments say what is expected, or how long to wait for it.
_NOT_INPUTS = ("expect", "end", "timeout", "sleep", "listen", "len", "should", "equal", "plan")


class Nudge(NamedTuple):
    """`path` leads into a call's `[positional, named]`."""

    path: Path
    action: Literal["set", "drop", "repeat", "reverse"]
    value: Any = None


class Trial(NamedTuple):
    number: int
    call: str
    nudges: tuple[Nudge, ...]


def members(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The value, and all that it holds."""
    yield path, value
    inner = value.get("map", value.get("tuple")) if isinstance(value, dict) else value
    if isinstance(inner, dict | list | tuple):
        for key, member in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from members(member, (*path, key))


@dataclass
class Planner:
    """`replays` are of the tests that reach the change, and `edited` names those that the change touches."""

    replays: Sequence[Replay]
    edited: Collection[str]
    sites: Sites
    constants: Constants

    def __post_init__(self) -> None:
        self._random = random.Random(0)
        self._tried: set[str] = set()
        # What all the calls of one name were given at each path, and how many calls there were.
        self._peers: defaultdict[str, defaultdict[Path, dict[str, Any]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        self._given: Counter[tuple[str, Path]] = Counter()
        for seen in (seen for replay in self.replays for seen in self._calls(replay)):
            name = self.sites.by_number[seen.site].name
            for path, value in members(seen.arguments):
                self._given[name, path] += 1
                if '"other"' not in (text := json.dumps(value)) and '"time"' not in text:
                    self._peers[name][path][text] = value

    def plan(self, seconds: float) -> dict[str, list[Trial]]:
        """Each test gets a share of the time, and one that takes a way of its own a larger share."""
        chosen, ways = self._chosen(seconds), set[frozenset[int]]()
        queue = []
        # Working out more values than can be tried would take longer than the trials do.
        values = sum(
            len(list(members(seen.arguments))) - 3
            for one in chosen[:_MOST_TESTS]
            for seen in self._calls(one)
        )
        depth = max(_LEAST_DEPTH, _DEPTH_FOR_A_TRIAL * _MOST_TRIALS // max(values, 1))
        for order, replay in enumerate(chosen[:_MOST_TESTS]):
            is_novel = not ways.issuperset(own := {seen.way for seen in replay.first})
            ways |= own
            weight = _EDITED_WEIGHT if replay.test in self.edited else _NOVEL_WEIGHT if is_novel else 1
            queue.append((0.0, order, weight, self._trials_of(replay, weight * depth)))
        trials: dict[str, list[Trial]] = {replay.test: [] for replay in chosen}
        numbers = count()
        while queue and seconds > 0 and (number := next(numbers)) < _MOST_TRIALS:
            spent, order, weight, waiting = heapq.heappop(queue)
            cost = chosen[order].seconds + _SECONDS_BESIDES
            if cost < seconds and (found := next(waiting, None)):
                trials[chosen[order].test].append(Trial(number, *found))
                heapq.heappush(queue, (spent + cost / weight, order, weight, waiting))
                seconds -= cost
        return trials

    def _chosen(self, seconds: float) -> list[Replay]:
        """The edited tests, and one for each way in turn, for as long as they take no more than `seconds`."""
        by_way: defaultdict[object, list[Replay]] = defaultdict(list)
        shuffled = self._random.sample(sorted(self.replays, key=lambda one: one.test), len(self.replays))
        for replay in shuffled:
            by_way[frozenset(seen.way for seen in replay.first)].append(replay)
        edited, others = (
            [one for one in in_turn(*by_way.values()) if (one.test in self.edited) == is_edited]
            for is_edited in (True, False)
        )
        ordered = list(in_turn(edited, others))
        before = accumulate((replay.seconds for replay in ordered), initial=0.0)
        return [replay for replay, spent in zip(ordered, before, strict=False) if spent < seconds]

    def _calls(self, replay: Replay) -> list[Seen]:
        """Those that may have a say in what the changed code is given."""
        last = max((at for at, seen in enumerate(replay.first) if seen.way), default=len(replay.first))
        found = (
            seen for seen in replay.first[: last + 1] if seen.arguments and seen.site in self.sites.by_number
        )
        return [seen for seen in found if self.sites.by_number[seen.site].name not in _NOT_INPUTS]

    def _trials_of(self, replay: Replay, depth: int) -> Iterator[tuple[str, tuple[Nudge, ...]]]:
        """Mostly in the order of their promise, but not in one order for all tests, since few get through all."""
        calls = self._calls(replay)
        calls = calls if len(calls) <= _MOST_CALLS else self._random.sample(calls, _MOST_CALLS)
        ranked: list[tuple[float, Seen, tuple[Nudge, ...]]] = []
        for seen in calls:
            series = list(self._nudges(seen, depth))
            singles = [(rank, (nudge,)) for nudges in series for rank, nudge in enumerate(nudges, 1)]
            for rank, nudges in (*singles, *islice(self._pairs(series), depth)):
                ranked.append((rank * (1 if seen.way else 1.5) * self._random.uniform(0.05, 1), seen, nudges))
            ranked += [(0, seen, (nudge,)) for nudge in self._first_tries(seen)]
        for _, seen, nudges in sorted(ranked, key=lambda item: item[0]):
            paths = [nudge.path for nudge in nudges if nudge.action == "set"]
            rest = [
                item for item in members(seen.arguments) if not any(_meet(item[0], path) for path in paths)
            ]
            # The cases of one table would all be nudged to the same few values.
            others = [other.given for other in calls if other.site != seen.site]
            if (text := repr((seen.site, others, rest, nudges))) not in self._tried:
                self._tried.add(text)
                yield seen.key, nudges

    def _first_tries(self, seen: Seen) -> Iterator[Nudge]:
        """Each constant that the change brings or takes away, once in each kind of argument."""
        name, values = self.sites.by_number[seen.site].name, list(members(seen.arguments))
        for path, value in values[:_MOST_VALUES]:
            # A header's name, say, tells what kind of value follows it.
            key = (
                values[2][1]
                if path == (0, 1) and isinstance(values[2][1], str) and is_word(values[2][1])
                else None
            )
            for other in self.constants.own if type(value) in (str, int, float) else ():
                mark = repr((name, path, key, other))
                if (
                    isinstance(other, str) == isinstance(value, str)
                    and other != value
                    and mark not in self._tried
                ):
                    self._tried.add(mark)
                    yield from (Nudge(path, "set", one) for one in _fitted(other, value))

    def _nudges(self, seen: Seen, depth: int) -> Iterator[list[Nudge]]:
        """A series for each value among its arguments, and for each that other calls give and it does not."""
        name, own = self.sites.by_number[seen.site].name, dict(members(seen.arguments))
        peers = self._peers[name]
        for path in sorted((path for path in own if len(path) > 1), key=len)[:_MOST_VALUES]:
            value = own[path]
            is_optional = self._given[name, path] < self._given[name, path[:-1]] or path[-1] in seen.defaults
            is_last = isinstance(path[-1], str) or (*path[:-1], path[-1] + 1) not in own
            shapes = [Nudge(path, "drop")] if is_optional and is_last else []
            may_be_null = self.constants.had_null and (name, path[1]) not in self.constants.never_null
            shapes += [Nudge(path, "set", None)] if may_be_null and len(path) < 4 else []
            others = in_turn(near(value, self.constants, depth), self._some(peers.get(path, {})))
            settings = (Nudge(path, "set", other) for other in others if other != value)
            yield list(in_turn(settings, [*shapes, *_reshaped(path, value)]))
        for path in [path for path in peers if _is_next_to(path, own)][:_MOST_VALUES]:
            yield [Nudge(path, "set", value) for value in self._some(peers[path])]
        for path in (
            path for path in own if len(path) == 2 and isinstance(own[path], dict) and "map" in own[path]
        ):
            values = [True, False, -1, *(one for one in self.constants.own if is_word(one))]
            for key in (key for key in self.constants.options if (*path, key) not in own):
                yield [Nudge((*path, key), "set", value) for value in values]
        for key, default in seen.defaults.items():
            if (1, key) not in own and not (isinstance(default, dict) and "time" in default):
                yield [Nudge((1, key), "set", value) for value in near(default, self.constants, _MOST_PEERS)]

    def _some(self, values: dict[str, Any]) -> list[Any]:
        return self._random.sample(list(values.values()), min(len(values), _MOST_PEERS))

    def _pairs(self, series: list[list[Nudge]]) -> Iterator[tuple[int, tuple[Nudge, ...]]]:
        """Some faults need two things at once, such as an option and an empty value."""
        settings = [
            found for nudges in series if (found := [one for one in nudges[:20] if one.action == "set"])
        ]
        for rank in range(10, 70) if len(settings) > 1 else ():
            first, second = (self._random.choice(nudges) for nudges in self._random.sample(settings, 2))
            if not _meet(first.path, second.path):
                yield rank, (first, second)


def _fitted(constant: str | float, value: object) -> list[object]:
    """In the type of `value`, unless it is too large to try."""
    if isinstance(constant, str):
        return [constant]
    return [one for one in near(value, Constants((constant,))) if one == constant]


def _meet(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def _is_next_to(path: Path, own: dict[Path, Any]) -> bool:
    """Whether it is a named value, or the next argument, that a call with these values could be given."""
    if len(path) < 2 or path in own or path[:-1] not in own:
        return False
    if isinstance(path[-1], str):
        return isinstance(own[path[:-1]], dict) and "map" in own[path[:-1]]
    return len(path) == 2 and path[-1] == len(own[path[:-1]])


def _reshaped(path: Path, value: Any) -> list[Nudge]:
    """A list that is shorter, longer or reversed. A tuple and a map have a shape that their readers count on."""
    if not (isinstance(value, list) and value):
        return []
    first, last = (*path, 0), (*path, len(value) - 1)
    found = [Nudge(path, "set", []), Nudge(first, "repeat")]
    return found + ([Nudge(last, "drop"), Nudge(path, "reverse"), Nudge(first, "drop")] if value[1:] else [])
