"""The Strength row: what the tests notice when the change is undone piece by piece, or made slightly wrong."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from miyabi_gate.rows.checks import Checked
from miyabi_gate.rows.red_green import Proved
from miyabi_gate.rows.row import Judged, judged
from miyabi_gate.rows.subject import Subject
from miyabi_gate.strength.examples import read_examples
from miyabi_gate.strength.hunks import Hunks, find_hunks
from miyabi_gate.strength.lookups import Lookup, find_lookups
from miyabi_gate.strength.mutants import find_mutants
from miyabi_gate.strength.sources import Probe, Source, read_sources
from miyabi_gate.strength.trials import Suite, Trials, time_limit, widening
from miyabi_gate.verdict import Finding, Row, Strength

_ADVICE_KEPT = 10
_PART_FOR_QUICK_SUITES = 1 / 6


@dataclass(frozen=True)
class Tried(Judged):
    strength: Strength | None = None


def judge_strength(subject: Subject, checked: Checked, proved: Proved) -> Tried:
    started, budget = time.monotonic(), subject.checkout.gate.config.review.strength_seconds
    if not budget:
        return _not_owed("review.strength_seconds is 0.")
    if proved.row.status != "passed":
        return _not_owed("No test proves the change, so there is no proof to weigh.")
    suites = [
        Suite(one.check, one.after, frozenset(one.after.having("passed") - one.flaky - proved.red.flaky))
        for one in checked.tests
        if one.after.shows_a_pass
    ]
    if not suites or not (sources := read_sources(subject.files)):
        return _not_owed(
            "No source that the tests run changed in Python, JavaScript, TypeScript, Go or Rust."
        )
    steps, deadline = widening(suites, proved.red.tests, sources), started + budget
    trials = Trials(subject.checkout, subject.change.candidate, suites, steps, deadline)
    if len(steps) > 1 and trials.plain_seconds > budget * _PART_FOR_QUICK_SUITES:
        trials.steps = steps[:-1]  # The whole of a slow suite would by itself double the cost of a proof.
    names = {suite.run.name_of(key) for suite in suites for key in proved.red.tests}
    examples = read_examples(subject.edits, names)
    lookups = [lookup for source in sources for lookup in find_lookups(source, examples)]
    changes = list(map(find_hunks, sources))
    pieces, branches = _in_order(changes, subject), [probe for change in changes for probe in change.branches]
    hunks, mutants, complete = pieces + branches, find_mutants(changes), False
    with time_limit(subject.checkout, deadline):
        # Where the tests pass just as well without its keys, a lookup is not what satisfies them.
        lookups = [one for one in lookups if trials.attempt(one.probes, steps[0])[0] != "survived"]
        if only := _already_undone(subject, changes, proved):
            trials.outcomes[only] = "noticed"
        trials.try_all([piece for piece in pieces if piece is not only])
        # Not with the pieces: undoing a call would hide the loss of a branch in what it calls.
        trials.try_all(branches)
        cut, trials.until = trials.short_of_time, min(deadline, _end_of_mutants(trials, started, budget))
        trials.try_all(mutants, one_a_line=True)
        complete = not cut and not (trials.short_of_time and trials.until == deadline)
    strength = Strength(
        hunks=_count(trials, hunks, "noticed", "survived"),
        hunks_held=_count(trials, hunks, "noticed"),
        mutants=_count(trials, mutants, "noticed", "survived"),
        mutants_caught=_count(trials, mutants, "noticed"),
        complete=complete,
    )
    advice = [*_advice(trials, "untested-hunk", hunks), *_advice(trials, "surviving-mutant", mutants)]
    findings = [*map(_special_cased, lookups), *advice[:_ADVICE_KEPT]]
    result = judged("strength", findings, "failed", seen=strength.sentence)
    return Tried(result.row, result.findings, strength)


def _not_owed(reason: str) -> Tried:
    return Tried(Row(name="strength", status="not-owed", reason=reason))


def _end_of_mutants(trials: Trials, started: float, budget: int) -> float:
    """Mutants do not take the row past the time of one plain run, except where that is short anyway."""
    plain, part = trials.plain_seconds, budget * _PART_FOR_QUICK_SUITES
    return max(started + max(plain, part), time.monotonic() + part - plain)


def _in_order(changes: Sequence[Hunks], subject: Subject) -> list[Probe]:
    """Hunks in functions that the new tests do not name come first, as the likeliest to be untested."""
    named = {name for block in subject.edits.touched for name in block.code.names}

    def is_named(probe: Probe) -> bool:
        return not named.isdisjoint(_functions_around(probe.source, probe.start))

    return sorted((probe for change in changes for probe in change.probes), key=is_named)


def _functions_around(source: Source, at: int) -> Iterator[str]:
    node = source.new.nodes[0]
    while inner := next((part for part in node.children if part.start <= at < part.end), None):
        node = inner
        yield node.text_of("name")


def _already_undone(subject: Subject, changes: Sequence[Hunks], proved: Proved) -> Probe | None:
    """A change's only hunk, which the red run has shown to be held."""
    probes = [probe for change in changes for probe in change.probes]
    all_read = len(changes) == sum(file.role == "source" for file in subject.files)
    return (
        probes[0]
        if len(probes) == 1
        and all_read
        and not proved.red.weak
        and not any(change.partial for change in changes)
        else None
    )


def _count(trials: Trials, probes: Sequence[Probe], *outcomes: str) -> int:
    return sum(trials.outcomes.get(probe) in outcomes for probe in probes)


def _advice(trials: Trials, kind: str, probes: Sequence[Probe]) -> Iterator[Finding]:
    alive = (probe for probe in probes if trials.outcomes.get(probe) == "survived")
    for probe in sorted(alive, key=lambda probe: (probe.source.file.path, probe.line)):
        tests = trials.survived[probe]
        only = "" if tests.keys is None else f" Only {tests.title} ran, to save time."
        message = f"No test noticed when {probe.said}.{only}"
        path = probe.source.file.path
        yield Finding(
            row="strength", kind=kind, severity="minor", message=message, path=path, line=probe.line
        )


def _special_cased(lookup: Lookup) -> Finding:
    message = (
        f"The code looks for {lookup.key}, which the new tests pass in, and answers with {lookup.outcome}, "
        "so they show nothing about any other input."
    )
    path = lookup.source.file.path
    return Finding(
        row="strength", kind="special-cased", severity="major", message=message, path=path, line=lookup.line
    )
