"""The Strength row: which changed lines tests run, and what they notice when those are undone or made wrong."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from miyabi_contract import counted
from miyabi_gate.changes.sources import Edit
from miyabi_gate.lines.places import Places
from miyabi_gate.rows.checks import Checked
from miyabi_gate.rows.lines import QUICK_SECONDS, Covered, cover
from miyabi_gate.rows.marks import mark_lines
from miyabi_gate.rows.red_green import Proved
from miyabi_gate.rows.row import Judged, judged
from miyabi_gate.rows.subject import Subject
from miyabi_gate.strength.examples import read_examples
from miyabi_gate.strength.lookups import Lookup, find_lookups
from miyabi_gate.strength.mutants import find_mutants
from miyabi_gate.strength.trials import Suite, Tests, Trials, time_limit
from miyabi_gate.verdict import Coverage, Finding, MarkedLines, NotSeen, Strength

_ADVICE_KEPT = 10
# With no `review.strength_seconds`: one run whatever it takes, and more while a small part of a plain run lasts.
_SECONDS, _PART_OF_A_RUN, _LONGEST_SECONDS = 2, 0.1, 60


@dataclass(frozen=True)
class Tried(Judged):
    strength: Strength | None = None
    coverage: Coverage | None = None
    marked: tuple[MarkedLines, ...] = ()


def judge_strength(
    subject: Subject, checked: Checked, proved: Proved, *, refactors: bool = False, cheats: bool = False
) -> Tried:
    """A change that `refactors` gets only mutants. Of one that `cheats`, that is known already."""
    passing = [one for one in checked.tests if one.after.shows_a_pass]
    covered = Covered() if proved.red.unseen else cover(subject, passing)
    suites = [
        Suite(one.check, one.after, frozenset(one.after.having("passed") - one.flaky - proved.red.flaky))
        for one in passing
    ]
    if subject.checkout.gate.config.review.strength_seconds == 0:
        return _finish(
            subject, covered, why_not="review.strength_seconds is 0, so nothing was undone or mutated."
        )
    if cheats:
        return _finish(
            subject, covered, why_not="The change only satisfies its tests, so nothing was undone or mutated."
        )
    if proved.row.status != "passed" and not refactors:
        return _finish(
            subject, covered, why_not="No test proves the change, so nothing was undone or mutated."
        )
    is_by_types = all(name.startswith("the types check") for name in proved.red.tests)
    if not refactors and (proved.red.by_rates or is_by_types):
        return _finish(
            subject, covered, why_not="No single run of a test proves the change, so nothing was mutated."
        )
    if not suites or not subject.places or proved.red.unseen:
        return _finish(subject, covered, why_not="No source changed that can be undone or mutated.")
    strength, findings, outcomes = _try_edits(subject, suites, proved)
    covered = replace(covered, findings=(*covered.findings, *findings))
    if strength.complete or strength.hunks or strength.mutants:
        return _finish(subject, covered, strength, outcomes=outcomes)
    why = (
        "The time ran out before an edit of the change could be built and tried (`review.strength_seconds`)."
    )
    covered = replace(covered, not_seen=(*covered.not_seen, NotSeen(what="strength", why=why)))
    return _finish(subject, covered, strength, why_not=why)


def _finish(
    subject: Subject,
    covered: Covered,
    strength: Strength | None = None,
    why_not: str = "",
    outcomes: Mapping[Edit, str] | None = None,
) -> Tried:
    advice = [finding for finding in covered.findings if finding.severity == "minor"]
    findings = [*(finding for finding in covered.findings if finding not in advice), *advice[:_ADVICE_KEPT]]
    sentences = [covered.coverage.sentence] if covered.coverage else []
    sentences.append(strength.sentence if strength and not why_not else why_not)
    result = judged("strength", findings, "failed", seen=" ".join(sentences))
    row = result.row.but(status="not-owed") if why_not and result.row.status == "passed" else result.row
    marked = mark_lines(subject, outcomes or {}, whole=covered.whole) if covered.coverage else ()
    return Tried(row, result.findings, strength, covered.coverage, marked, not_seen=covered.not_seen)


def _try_edits(
    subject: Subject, suites: Sequence[Suite], proved: Proved
) -> tuple[Strength, list[Finding], Mapping[Edit, str]]:
    started, budget = time.monotonic(), subject.checkout.gate.config.review.strength_seconds
    plain = sum(suite.run.seconds for suite in suites)
    until = started + (budget or _SECONDS + _PART_OF_A_RUN * plain)
    trials = Trials(subject.checkout, subject.tree, suites, until, 0 if budget else 1)
    passed = frozenset().union(*(suite.passed for suite in suites))
    proving = (proved.red.tests & passed) or None
    near = frozenset(key for suite in suites for key in suite.run.within(subject.nearby)) & passed
    unknown = passed - subject.watcher.told_apart
    files = [file for file in subject.places if file.source.owes_tests]
    # Undoing and mutating give only advice, which is not worth an agent's wait.
    mutated = [] if subject.change.quick else files
    # Undone, a refactoring is meant to pass the tests.
    refactors = proved.row.status != "passed"
    undone = [] if refactors else mutated
    names = {suite.run.name_of(key) for suite in suites for key in proved.red.tests}
    examples = read_examples(subject.edits, names)
    lookups = [lookup for file in files for lookup in find_lookups(file.source, examples, subject.base_tree)]

    def with_tests(edits: Sequence[tuple[Places, Edit]]) -> dict[Edit, Tests]:
        """Those that no test runs are named as such, and need no trial."""
        found: dict[Edit, Tests] = {}
        for file, edit in (pair for pair in edits if not _is_new_signature(subject, pair[1])):
            places = file.places_of(edit)
            ran = frozenset(subject.watcher.tests_that_ran(places)) & passed
            if not places or any(map(subject.watcher.ran, places)):
                found[edit] = (
                    (ran or (proving or frozenset()) | near or None) if proving or refactors else None
                )
        return found

    # To take out a whole new function shows only that a test names it.
    pieces = with_tests(
        [(f, edit) for f in undone for edit in f.hunks.edits if not f.is_new_function(edit.node)]
    )
    branches = with_tests([(file, edit) for file in undone for edit in file.hunks.branches])
    by_source = {file.source: file for file in files}
    mutants = with_tests(
        [(by_source[edit.source], edit) for edit in find_mutants([f.hunks for f in mutated])]
    )
    complete = False
    with time_limit(subject.checkout, started + (budget or _LONGEST_SECONDS)):
        # Where the tests pass just as well without its keys, a lookup is not what satisfies them.
        lookups = [one for one in lookups if trials.attempt(one.edits, proving)[0] != "survived"]
        if only := None if refactors else _already_undone(subject, proved):
            trials.outcomes[only] = "noticed"
        # Not all at once: undoing a call would hide the loss of a branch in what it calls.
        for edits in ({edit: tests for edit, tests in pieces.items() if edit is not only}, branches, mutants):
            trials.try_all(edits, one_a_line=edits is mutants)
            trials.widen(unknown if plain <= QUICK_SECONDS else near & unknown)
        complete = not trials.short_of_time
    hunks = [*pieces, *branches]
    strength = Strength(
        hunks=_count(trials, hunks, "noticed", "survived"),
        hunks_held=_count(trials, hunks, "noticed"),
        mutants=_count(trials, list(mutants), "noticed", "survived"),
        mutants_caught=_count(trials, list(mutants), "noticed"),
        complete=complete,
    )
    advice = [
        *_advice(trials, "untested-hunk", hunks, unknown),
        *_advice(trials, "surviving-mutant", list(mutants), unknown),
    ]
    return strength, [*map(_special_cased, lookups), *advice], trials.outcomes


def _is_new_signature(subject: Subject, edit: Edit) -> bool:
    """No test should have to notice that a function would still take its old arguments."""
    functions = subject.following.reshaping.signatures.values()
    is_inside = any(one.path == edit.source.file.path and edit.line in one.lines for one in functions)
    return is_inside and any(node.field == "parameters" for node in (edit.node, *edit.node.ancestors()))


def _already_undone(subject: Subject, proved: Proved) -> Edit | None:
    """A change's only hunk, which the red run has shown to be held."""
    edits = [edit for file in subject.places for edit in file.hunks.edits]
    partial = subject.unread or any(file.hunks.partial for file in subject.places)
    return edits[0] if len(edits) == 1 and not proved.red.weak and not partial else None


def _count(trials: Trials, edits: Sequence[Edit], *outcomes: str) -> int:
    return sum(trials.outcomes.get(edit) in outcomes for edit in edits)


def _advice(trials: Trials, kind: str, edits: Sequence[Edit], unknown: frozenset[str]) -> Iterator[Finding]:
    """`unknown` are the tests that may run any line."""
    alive = (edit for edit in edits if trials.outcomes.get(edit) == "survived")
    for edit in sorted(alive, key=lambda edit: (edit.source.file.path, edit.line)):
        tests = trials.met[edit]
        only = (
            ""
            if tests is None or unknown <= tests
            else f" Only {counted(len(tests), 'test')} near it ran, to save time."
        )
        message = f"No test noticed when {edit.said}.{only}"
        path = edit.source.file.path
        yield Finding(row="strength", kind=kind, severity="minor", message=message, path=path, line=edit.line)


def _special_cased(lookup: Lookup) -> Finding:
    message = (
        f"The code looks for {lookup.key}, which the new tests pass in, and answers with {lookup.outcome}, "
        "so they show nothing about any other input."
    )
    path = lookup.source.file.path
    return Finding(
        row="strength", kind="special-cased", severity="major", message=message, path=path, line=lookup.line
    ).acceptable(message, lookup.source.file.edit)
