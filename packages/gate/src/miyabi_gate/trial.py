"""The rows that run code: Checks, Red then green, and No weakened tests."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from miyabi_contract.settings import FILE_NAME
from miyabi_gate.changes.diff import FileChange
from miyabi_gate.changes.edits import Edits, read_edits
from miyabi_gate.changes.evasions import bent_examples, exempted_files, shelved_tests
from miyabi_gate.changes.hollow import is_hollow
from miyabi_gate.changes.meddling import meddling
from miyabi_gate.changes.missing import weakened_in_runs
from miyabi_gate.changes.roles import File, rewrites_command, sort_files
from miyabi_gate.changes.weakening import Weakness, listed, weakened_in_text
from miyabi_gate.commands import Check, Checks, resolve_checks
from miyabi_gate.redgreen import WHOLE_COMMAND, Red, went_green
from miyabi_gate.running.run import Run
from miyabi_gate.running.stage import SetupFailedError, Stage, View
from miyabi_gate.verdict import Change, Comparison, Finding, Row, Severity

_RERUNS = 2
_NOT_FOUND = 127


@dataclass
class Trial:
    """What the runs of one change have shown so far. `excuse` says why no test is owed."""

    stage: Stage
    change: Change
    findings: list[Finding] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    red: Red = field(default_factory=Red)
    excuse: str | None = None
    weakened: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    already_red: set[str] = field(default_factory=set)

    @property
    def candidate(self) -> View:
        return View("the change", self.change.candidate)

    def find(self, row: Row, kind: str, severity: Severity, message: str, run: Run | None = None) -> None:
        output = run.output if run else None
        self.findings.append(Finding(row=row, kind=kind, severity=severity, message=message, output=output))

    def weaken(self, weaknesses: Iterable[Weakness], run: Run | None = None) -> None:
        for item in weaknesses:
            self.find("weakening", item.kind, "major", item.message, run)
            self.findings[-1] = self.findings[-1].but(path=item.path)
            self.weakened.update(item.tests)

    def has(self, *kinds: str) -> bool:
        return any(finding.kind in kinds for finding in self.findings)


def hold_trial(stage: Stage, change: Change, changes: Sequence[FileChange]) -> Trial:
    trial = Trial(stage, change)
    commands = [(".", check.command) for check in stage.checks.checks]
    files = sort_files(stage.bench.mirror.git, changes, commands, stage.look(stage.base))
    if stage.checks.test is None and any(file.role == "test" for file in files):
        _adopt_first_tests(trial)
    test = stage.checks.test
    base = stage.baseline(test) if test and not stage.adopted else None
    try:
        runs = stage.run_all(trial.candidate, stage.checks.checks)
    except SetupFailedError as error:
        trial.find("checks", "setup-failed", "blocker", "The set-up command fails on the change.", error.run)
        return trial
    if test and stage.adopted and not (runs[test].cases or runs[test].ran):
        # Nothing shows that it ran a test, and the machine may lack the runner.
        del runs[test]
        test = None
    for check, run in runs.items():
        runs[check] = (
            _compare(trial, check, base, run) if check == test else _compare_whole(trial, check, run)
        )
    if trial.has("check-failed"):
        return trial
    edits = read_edits(files)
    trial.weaken(meddling(files))
    trial.weaken(weakened_in_text(edits))
    trial.weaken([*shelved_tests(files, edits), *exempted_files(files)])
    if test is None:
        message = "The repository has no test command; name one under [checks] in .miyabi.toml."
        trial.find("checks", "no-test-command", "major", message)
        return trial
    if stage.adopted:
        message = "These are the repository's first tests, so the change says how they are run."
        trial.find("checks", "first-tests", "note", message)
    if base:
        _look_for_weakening(trial, test, base, runs[test], files, edits)
    _look_for_looser_settings(trial, runs, files)
    _look_for_proof(trial, test, base, runs[test], files, edits)
    return trial


def _adopt_first_tests(trial: Trial) -> None:
    """With no tests on the base there are none to evade, so the change may say how its own are run."""
    stage = trial.stage
    offered = resolve_checks(stage.bench.config.checks, stage.look(trial.candidate))
    if offered.test:
        stage.checks = Checks(offered.setup, (*stage.checks.checks, offered.test), offered.lockfiles)
        stage.adopted = trial.candidate


def _record(trial: Trial, check: Check, before: Run | None, after: Run) -> None:
    comparison = Comparison(
        name=check.name,
        command=check.command[:500],
        source=check.source[:200],
        before=before and before.result(),
        after=after.result(),
    )
    trial.comparisons.insert(0 if check.name == "test" else len(trial.comparisons), comparison)


def _fails(check: Check, run: Run) -> str:
    return f"The {check.name} check " + ("times out" if run.outcome == "timed-out" else "fails")


def _compare_whole(trial: Trial, check: Check, after: Run) -> Run:
    # A green check needs no excuse from the base.
    before = None if after.ok else trial.stage.baseline(check)
    _record(trial, check, before, after)
    if before and before.ok:
        trial.find(
            "checks", "check-failed", "blocker", f"{_fails(check, after)}; it passes on the base.", after
        )
    elif before and before.code == after.code == _NOT_FOUND and check.source != FILE_NAME:
        trial.find("checks", "not-installed", "note", f"The {check.name} check is not installed here.")
    elif before and before.complaints and after.complaints and "&&" not in check.command:
        if new := (Counter(after.complaints) - Counter(before.complaints)).total():
            message = f"{_fails(check, after)}, with more complaints than on the base: {new} new."
            trial.find("checks", "new-complaints", "major", message, after)
        else:
            message = f"{_fails(check, after)}, with no complaint that the base does not have."
            trial.find("checks", "old-complaints", "note", message)
    elif before:
        trial.find("checks", "still-red", "major", f"{_fails(check, after)}, as it does on the base.", after)
    return after


def _compare(trial: Trial, test: Check, before: Run | None, after: Run) -> Run:
    after, broken = _settle(trial, trial.candidate, test, before, after)
    _record(trial, test, before, after)
    if broken:
        names = "" if broken == {WHOLE_COMMAND} else f": {listed(broken)}"
        trial.find("checks", "check-failed", "blocker", f"{_fails(test, after)}, newly{names}.", after)
    elif not after.ok:
        trial.already_red = after.failed - trial.flaky
        # After a failure `&&` and `-x` run nothing more, so what follows is unknown.
        partial = after.stopped_early or "&&" in test.command or after.outcome == "timed-out"
        if partial or not (after.having("failed") and after.having("passed")):
            trial.find(
                "checks", "still-red", "major", f"{_fails(test, after)}, as it does on the base.", after
            )
    return after


def _newly_failing(before: Run | None, after: Run) -> set[str]:
    if after.ok:
        return set()
    if before is None or before.ok:
        return after.failed or {WHOLE_COMMAND}
    if not after.failed:
        crashed = before.having("passed") and not after.having("passed")
        return {WHOLE_COMMAND} if crashed else set()
    if not before.failed:
        return after.failed if before.having("passed") else set()
    # A red test that was moved is as red as it was.
    moved = {before.name_of(key) for key in before.failed - (after.cases or {}).keys() - after.failed}
    passed = before.having("passed")
    return {key for key in after.failed - before.failed if key in passed or after.name_of(key) not in moved}


def _settle(trial: Trial, view: View, test: Check, before: Run | None, run: Run) -> tuple[Run, set[str]]:
    """Run again while something newly fails. What fails every time is broken; the rest is flaky."""
    broken = seen = _newly_failing(before, run)
    for _ in range(_RERUNS):
        if not broken or run.outcome == "timed-out":
            break
        run = trial.stage.run(view, test)
        failing = _newly_failing(before, run)
        seen = seen | failing
        # A run that crashed clears no test.
        if WHOLE_COMMAND not in failing:
            broken = failing if WHOLE_COMMAND in broken else broken & failing
    trial.flaky |= seen - broken - ({WHOLE_COMMAND} if broken else set())
    return run, broken


def _look_for_weakening(
    trial: Trial, test: Check, base: Run, green: Run, files: Sequence[File], edits: Edits
) -> None:
    named = set(trial.weakened)
    in_runs = weakened_in_runs(base, green, edits)
    trial.weaken(item for item in in_runs if not item.tests or {*map(base.name_of, item.tests)} - named)
    trial.weaken(bent_examples(files, base))
    judges = [file for file in files if file.judges]
    uncounted = base.cases is None and base.ran is None
    if uncounted:
        message = "This changes how the tests are run, and the command does not tell which of them still do."
        rewritten = (file for file in judges if rewrites_command(file, test.command))
        trial.weaken(Weakness("command-changed", message, file.path) for file in rewritten)
    if len(judges) in (0, len(files)):
        return  # The base's tests on this code would repeat a run already made.
    overlay = tuple(file.change.old for file in judges)
    view = View("the change with the base's tests", trial.change.candidate, overlay)
    run, broken = _settle(trial, view, test, base, trial.stage.run(view, test))
    # A red test that passes only as edited was not mended: what it expects was changed.
    still_red = set(map(green.name_of, green.failed))
    broken |= {key for key in run.failed & base.failed if run.name_of(key) not in still_red}
    if uncounted and green.ok and not (base.ok or run.ok or run.failed or all(f.is_new for f in judges)):
        broken.add(WHOLE_COMMAND)
    if broken:
        message = f"As they are on the base, these fail on the new code: {listed(broken)}."
        trial.weaken([Weakness("old-test-fails", message, tests=tuple(broken))], run)


def _look_for_looser_settings(trial: Trial, runs: dict[Check, Run], files: Sequence[File]) -> None:
    settings = tuple(file.change.old for file in files if file.role == "settings")
    if len(settings) in (0, len(files)):
        return
    view = View("the change with the base's settings", trial.change.candidate, settings)
    for check in (check for check, run in runs.items() if check.name != "test" and run.ok):
        if not (run := trial.stage.run(view, check)).ok and trial.stage.baseline(check).ok:
            message = f"{_fails(check, run)} on the new code under the base's settings."
            trial.weaken([Weakness("check-loosened", message)], run)


def _look_for_proof(
    trial: Trial, test: Check, base: Run | None, green: Run, files: Sequence[File], edits: Edits
) -> None:
    code = [file for file in files if file.role in ("source", "settings")]
    if not code:
        trial.excuse = "the change is only to docs or tests"
        return
    tested = any(file.role == "test" for file in files)
    inseparable = any(
        file.tests_changed or (file.role == "settings" and file.path in test.command) for file in code
    )
    if tested or not inseparable:
        trial.red = _find_red(trial, test, base, green, files, edits)
    cases = {key: case for key, case in (green.cases or {}).items() if key in trial.red.tests}
    if trial.red.tests and is_hollow(cases, edits, files, weak=trial.red.weak):
        trial.red = Red()
        message = (
            "The new tests only look at a file, a name, source text or a mock; they run none of the change."
        )
        trial.find("red-green", "hollow-test", "major", message)
    elif trial.red.tests:
        return
    elif trial.change.refactor:
        trial.excuse = "a maintainer typed the issue as a refactor"
    elif inseparable and not tested:
        message = "The tests are in the same files as the code, so they cannot be run against the base."
        trial.find("red-green", "inseparable", "major", message)
    elif not tested:
        trial.find(
            "red-green", "missing-test", "major", "The code changed, and no test fails without the change."
        )
    elif green.ok or green.having("passed"):
        trial.find("red-green", "missing-test", "major", "The changed tests also pass on the base's code.")


def _find_red(
    trial: Trial, test: Check, base: Run | None, green: Run, files: Sequence[File], edits: Edits
) -> Red:
    if (not green.ok and not green.having("passed")) or all(file.judges for file in files):
        return Red()
    overlay = tuple(file.change.new for file in files if file.judges)
    view = (
        View("the base with the change's tests", trial.change.base, overlay) if overlay else trial.stage.base
    )
    first = base if base and not overlay else trial.stage.run(view, test)
    if first.outcome == "timed-out" and green.seconds > first.seconds / 2:
        return Red()  # A busy machine, sooner than a hang that was mended.
    red = went_green(base, first, green, edits)
    tests = red.tests - trial.flaky
    touched = {block.name for block in edits.touched}
    written_for_it = red.weak or any(green.name_of(key) in touched for key in tests)
    if tests and not (overlay and written_for_it) and first.outcome != "timed-out":
        # An old test that failed once may have failed by chance.
        again = went_green(base, trial.stage.run(view, test), green, edits).tests
        trial.flaky |= tests - again
        tests &= again
    return Red(tests, red.weak) if tests and WHOLE_COMMAND not in trial.flaky else Red()
