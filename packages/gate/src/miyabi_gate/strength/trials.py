"""Run the tests against probes, as few times as will do, within a budget."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from miyabi_contract import counted
from miyabi_gate.changes.diff import Entry
from miyabi_gate.commands import Check
from miyabi_gate.running.checkout import Checkout, View
from miyabi_gate.running.run import Run
from miyabi_gate.strength.sources import Probe, Source, edited
from miyabi_process import CancelledError

# `broken`: it did not compile or load. `unknown`: there was no time to find out.
Outcome = Literal["noticed", "survived", "broken", "unknown"]

# Tests that take no longer than this are not worth choosing among.
_QUICK_SECONDS = 2
_HANG_TIMES, _HANG_SECONDS = 3, 3
# Kept back for ending a process and clearing up after it.
_LAST_SECONDS = 0.5


@dataclass(frozen=True)
class Suite:
    """A test command, its run on the change, and the tests that passed in it for certain."""

    check: Check
    run: Run
    passed: frozenset[str]


@dataclass(frozen=True)
class Tests:
    """Some tests of all suites; None for all of them. `title` tells a person which."""

    keys: frozenset[str] | None
    title: str = "the whole suite"


def widening(suites: Sequence[Suite], proving: frozenset[str], sources: Sequence[Source]) -> list[Tests]:
    """The proving tests, then the files that are likely to reach the change, then all."""
    cases = {key: case for suite in suites for key, case in suite.run.select(suite.passed).items()}
    if not (proving := proving.intersection(cases)):
        return [Tests(None)]
    stems = {PurePosixPath(source.file.path).stem.strip("_") for source in sources}
    files = {case.file for key, case in cases.items() if key in proving or _subject_of(case.file) in stems}
    near = frozenset(key for key, case in cases.items() if case.file in files)
    named = ", ".join(sorted(filter(None, files))[:3]) + (" and others" if len(files) > 3 else "")
    first, second = counted(len(proving), "test"), counted(len(near), "test")
    steps = [
        Tests(proving, f"the {first} that prove{'s' * (len(proving) == 1)} the change"),
        Tests(near, f"the {second} in {named}" if named else second),
    ]
    return [*{step.keys: step for step in steps if step.keys != cases.keys()}.values(), Tests(None)]


def _subject_of(file: str | None) -> str:
    name = PurePosixPath(file or "").name.partition(".")[0]
    return name.removeprefix("test_").removesuffix("_test")


@dataclass
class Trials:
    """No run starts that is not expected to end by `until`. `survived` holds the widest tests that each passed."""

    checkout: Checkout
    commit: str
    suites: Sequence[Suite]
    steps: list[Tests]
    until: float
    outcomes: dict[Probe, Outcome] = field(default_factory=dict)
    survived: dict[Probe, Tests] = field(default_factory=dict)
    short_of_time: bool = False
    _took: dict[Tests, float] = field(default_factory=dict)

    @property
    def plain_seconds(self) -> float:
        return sum(suite.run.seconds for suite in self.suites)

    def try_all(self, probes: Sequence[Probe], *, one_a_line: bool = False) -> None:
        """Each alone against the first tests; then those that survive, together, against wider and wider ones."""
        quick = [at for at, step in enumerate(self.steps) if self._share(step) <= _QUICK_SECONDS]
        first, *wider = self.steps[max(quick, default=0) :]
        alive: list[Probe] = []
        named = [probe for probe, outcome in self.outcomes.items() if outcome == "survived"]
        for probe in probes:
            if any(_hides(other, probe, one_a_line) for other in (*named, *alive)):
                continue
            # Better to know of a few survivors well than of many badly.
            if not self._affords(first, *(wider[:1] if alive and wider[1:] else [])):
                break
            alive += self._sift([probe], first)
        for step in wider:
            alive = [probe for group in _apart(alive) for probe in self._sift(group, step)]

    def attempt(self, probes: Sequence[Probe], tests: Tests) -> tuple[Outcome, frozenset[str]]:
        """What came of these edits together, and the tests that failed."""
        if not self._affords(tests):
            return "unknown", frozenset()
        started, view = time.monotonic(), self._view(probes)
        if view is None:
            return "broken", frozenset()
        patience = _HANG_TIMES * self._took.get(tests, self.plain_seconds) + _HANG_SECONDS
        for suite in self.suites:
            only = None if tests.keys is None else suite.run.select(tests.keys)
            if only == {}:
                continue
            seconds = min(patience, max(self.until - time.monotonic(), 0.01))
            run = self.checkout.run(view, suite.check, only, seconds)
            if run.outcome == "timed-out":
                self.short_of_time |= seconds < patience
                return "unknown" if seconds < patience else "noticed", frozenset()
            outcome, failed = _read(suite, run, selected=only is not None)
            if outcome != "survived":
                break
        if outcome != "broken":
            self._took[tests] = max(self._took.get(tests, self._share(tests)), time.monotonic() - started)
        return outcome, failed

    def _sift(self, group: list[Probe], tests: Tests) -> list[Probe]:
        """Those that pass `tests`. One that there is no time to try keeps its outcome."""
        outcome, failed = self.attempt(group, tests)
        if outcome == "unknown":
            return []
        if outcome == "survived" or len(group) == 1:
            self.outcomes |= dict.fromkeys(group, outcome)
            if outcome != "survived":
                return []
            self.survived |= dict.fromkeys(group, tests) if tests in self.steps else {}
            return group
        # Until it is known which of them is to blame, none may be called untested.
        self.outcomes |= dict.fromkeys(group, "unknown")
        halves = group[: len(group) // 2], group[len(group) // 2 :]
        if failed and tests in self.steps:
            left = [probe for half in halves for probe in self._sift(half, Tests(failed))]
            if len(left) < len(group):
                return left and self._sift(left, tests)
        return [probe for half in halves for probe in self._sift(half, tests)]

    def _affords(self, *runs: Tests) -> bool:
        least = min(self._took.values(), default=0)
        seconds = sum(self._took.get(tests, max(least, self._share(tests))) for tests in runs)
        fits = time.monotonic() + seconds < self.until
        self.short_of_time |= not fits
        return fits

    def _share(self, tests: Tests) -> float:
        """Their part of a plain run, were all tests equally slow."""
        total = sum(len(suite.passed) for suite in self.suites)
        return self.plain_seconds * (1 if tests.keys is None else len(tests.keys) / total)

    def _view(self, probes: Sequence[Probe]) -> View | None:
        """None if an edit leaves a file that does not parse."""
        by_source: defaultdict[Source, list[Probe]] = defaultdict(list)
        for probe in probes:
            by_source[probe.source].append(probe)
        entries = []
        for source, own in by_source.items():
            side, text = source.file.change.new, edited(source, own)
            if not source.new.language.read(side.path, text.decode(errors="replace")):
                return None
            blob = self.checkout.gate.mirror.git("hash-object", "-w", "--stdin", stdin=text)
            entries.append(Entry(side.path, side.mode, blob))
        where = (
            f"{probes[0].source.file.path}:{probes[0].line}" if len(probes) == 1 else f"{len(probes)} places"
        )
        return View(f"the change altered at {where}", self.commit, tuple(entries))


def _read(suite: Suite, run: Run, *, selected: bool) -> tuple[Outcome, frozenset[str]]:
    before, cases = suite.run, run.cases or {}
    if not before.cases:
        if run.ok or (run.failed and run.failed <= before.failed):
            return "survived", frozenset()
        return "broken" if run.not_loaded else "noticed", frozenset()
    failed = frozenset(key for key in run.having("failed") & suite.passed if not cases[key].not_loaded)
    if failed:
        return "noticed", failed
    new = run.having("failed") - before.cases.keys()
    if new or any(cases[key].not_loaded for key in run.having("failed") & suite.passed):
        return "broken" if not new or any(cases[key].not_loaded for key in new) else "noticed", failed
    if not run.having("passed"):
        return "broken", failed
    if run.stopped_early and not before.stopped_early:
        return "noticed", failed
    if run.outcome != "passed" and before.outcome == "passed" and not selected:
        # A later part of the command, which may be a test script or a type check.
        return "noticed" if run.named else "broken", failed
    return "survived", failed


def _hides(survivor: Probe, probe: Probe, one_a_line: bool) -> bool:
    same_line = (survivor.source, survivor.line) == (probe.source, probe.line)
    return (probe.is_inside(survivor) and probe.start < probe.end) or (one_a_line and same_line)


def _apart(probes: Sequence[Probe]) -> list[list[Probe]]:
    """In as few groups as keep apart the edits that touch."""
    groups: list[list[Probe]] = []
    for probe in probes:
        if group := next((group for group in groups if not any(map(probe.meets, group))), None):
            group.append(probe)
        else:
            groups.append([probe])
    return groups


@contextmanager
def time_limit(checkout: Checkout, deadline: float) -> Iterator[None]:
    """Ends whatever runs in the checkout at the deadline, a build too, and leaves the block."""
    gate = checkout.gate
    cancel = gate.runner.cancel.child()
    timer = threading.Timer(deadline - _LAST_SECONDS - time.monotonic(), cancel.cancel)
    checkout.gate = replace(gate, runner=replace(gate.runner, cancel=cancel))
    timer.start()
    try:
        yield
    except CancelledError:
        if gate.runner.cancel.cancelled or not cancel.cancelled:
            raise
    finally:
        timer.cancel()
        checkout.gate = gate
