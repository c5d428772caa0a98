"""The row No weakened tests: the base's tests still run, as strictly, and pass on the new code."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from miyabi_ecosystems.results.cases import Case
from miyabi_gate.changes import expectations
from miyabi_gate.changes.evasions import bent_examples, exempted_files, shelved_tests
from miyabi_gate.changes.expectations import changed_examples, changed_expectations
from miyabi_gate.changes.meddling import meddling
from miyabi_gate.changes.missing import weakened_in_runs
from miyabi_gate.changes.roles import rewrites_commands
from miyabi_gate.changes.weakening import Weakness, listed, weakened_in_text
from miyabi_gate.commands import Check
from miyabi_gate.decision import TO_ACCEPT
from miyabi_gate.rows.checks import Checked, failure_of
from miyabi_gate.rows.failures import WHOLE_COMMAND, Failures, find_failures
from miyabi_gate.rows.row import Judged, judged, tests_count
from miyabi_gate.rows.subject import Subject
from miyabi_gate.running.baseline import baseline
from miyabi_gate.running.checkout import View
from miyabi_gate.running.run import Run
from miyabi_gate.verdict import Expectation, Finding


@dataclass(frozen=True)
class Weakened(Judged):
    tests: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()


def judge_weakening(subject: Subject, checked: Checked, red: Collection[str]) -> Weakened:
    """`red` are the tests that were seen to fail on the base's code and pass on the change."""
    files, edits = subject.files, subject.edits
    weaknesses = [
        *meddling(files),
        *weakened_in_text(edits),
        *shelved_tests(files, edits),
        *exempted_files(files),
    ]
    named = {name for weakness in weaknesses for name in weakness.tests}
    ran: list[Finding] = []
    failing, flaky = set[str](), set[str]()
    for one in checked.tests:
        if (base := one.before) is None:
            continue
        lost = weakened_in_runs(base, one.after, edits)
        weaknesses += (item for item in lost if not item.tests or {*map(base.name_of, item.tests)} - named)
        weaknesses += _rewritten_commands(subject, base)
        for bent in bent_examples(files, base):
            examples = changed_examples(next(file for file in files if file.path == bent.path))
            ran += map(_expectation, examples)
            weaknesses += [] if examples else [bent]
        if found := _run_old_tests(subject, one.check, base, one.after, red):
            intended, broken = _sort_failures(subject, found, one.after, red)
            ran += intended
            # A test that was red, or expected to fail, guarded nothing. Only what it expects must stay.
            if base.cases and not (base.stopped_early or base.is_hopeless):
                broken -= base.cases.keys() - base.having("passed")
            if subject.claim == "test":
                broken = set()
            if broken:
                message = f"This change breaks {tests_count(broken, 'existing ')}: {listed(broken)}."
                ran.append(_finding(Weakness("old-test-fails", message), found.run))
            failing, flaky = failing | broken, flaky | found.flaky
    findings = [*map(_finding, dict.fromkeys(weaknesses)), *ran, *_looser_settings(subject, checked)]
    findings.sort(key=lambda finding: finding.expectation is not None)
    result = judged("weakening", findings, "failed", seen="The base's tests all run as they did.")
    tests = failing.union(*(weakness.tests for weakness in weaknesses))
    return Weakened(result.row, result.findings, frozenset(tests), frozenset(flaky))


def _rewritten_commands(subject: Subject, base: Run) -> Iterator[Weakness]:
    if base.tests_run is None:
        message = "This changes how the tests are run, and the command does not tell which of them still do."
        for file in subject.files:
            if file.judges and rewrites_commands(file):
                yield Weakness("command-changed", message, file.path)


def _run_old_tests(
    subject: Subject, test: Check, base: Run, green: Run, red: Collection[str]
) -> Failures | None:
    """Those that the change's edits to tests could have helped to pass. The rest have just run as they were."""
    view = subject.old_tests_on_new_code()
    if not view.overlay:
        return None
    found = Failures(base)  # With no other change, the base's own run is the one.
    if not all(file.judges for file in subject.files):
        narrow = base.cases and base.whole and not subject.shares_test_edits
        only = frozenset(base.within(subject.edits.reworked)) if narrow else None
        if only is not None and not only:
            return None
        run = _without_threshold(subject.checkout.run(view, test, base.select(only) if only else None))
        if only and run.whole and run.failed and run.failed <= base.having("passed").intersection(red):
            # As edited, these fail on the base. That each side fails the other's test is no chance.
            found = Failures(run, frozenset(run.failed))
        else:
            if only and not _is_telling(subject, test, base, run, only):
                only, run = None, _without_threshold(subject.checkout.run(view, test))
            found = find_failures(subject.checkout, view, test, base, run, only)
    # A red test that passes only as edited was not mended: what it expects was changed.
    still_red = set(map(green.name_of, green.failed))
    broken = (found.broken - base.having("skipped")) | {
        key for key in found.run.failed & base.failed if base.name_of(key) not in still_red
    }
    edited = not all(file.is_new for file in subject.files if file.judges)
    if base.tests_run is None and green.ok and edited and not (base.ok or found.run.ok or found.run.failed):
        broken |= {WHOLE_COMMAND}
    return Failures(found.run, broken, found.flaky)


def _is_telling(subject: Subject, test: Check, base: Run, run: Run, only: frozenset[str]) -> bool:
    """Not if the selection did not take, or if a test that fails in it needs the others before it."""
    if not (failing := base.select(run.failed & base.having("passed"))):
        return bool(run.failed - base.failed) or (run.whole and only <= (run.cases or {}).keys())
    checkout = subject.checkout
    return failing.keys() <= checkout.run(checkout.base, test, failing).having("passed")


def _without_threshold(run: Run) -> Run:
    """The base's tests are not expected to cover the new code."""
    return (
        run.but(outcome="passed")
        if run.short_of_coverage and run.tests_run and not run.stopped_early
        else run
    )


def _sort_failures(
    subject: Subject, found: Failures, green: Run, red: Collection[str]
) -> tuple[list[Finding], set[str]]:
    """Old tests that fail: the edits that change what some of them expect, and the others."""
    run = found.run
    cases = {key: Case(name=run.name_of(key), status="failed") for key in found.broken} | run.select(
        found.broken
    )
    edited = {key: case for key, case in cases.items() if key not in green.failed}
    edits = changed_expectations(subject.edits, edited, {case.name for case in green.select(red).values()})
    return list(map(_expectation, edits)), set(found.broken).difference(*(edit.tests for edit in edits))


def _expectation(edit: expectations.Expectation) -> Finding:
    return Finding(
        row="weakening",
        kind="expectation-changed",
        severity="major",
        message=f"This changes what is expected by {listed(set(edit.tests))}.{TO_ACCEPT}",
        path=edit.path,
        line=edit.line,
        expectation=Expectation(id=edit.id, tests=edit.tests, old=edit.old, new=edit.new),
    )


def _looser_settings(subject: Subject, checked: Checked) -> Iterator[Finding]:
    settings = tuple(file.change.old for file in subject.files if file.role == "settings")
    if len(settings) in (0, len(subject.files)):
        return
    checkout = subject.checkout
    view = View("the change with the base's settings", subject.change.candidate, settings)
    for check in (one.check for one in checked.runs if one.check.name != "test" and one.after.ok):
        if not (run := checkout.run(view, check)).ok and baseline(checkout, check).ok:
            message = f"{failure_of(check, run)} on the new code under the base's settings."
            yield _finding(Weakness("check-loosened", message), run)


def _finding(weakness: Weakness, run: Run | None = None) -> Finding:
    return Finding(
        row="weakening",
        kind=weakness.kind,
        severity="major",
        message=weakness.message,
        path=weakness.path,
        line=weakness.line,
        output=run and run.output,
    )
