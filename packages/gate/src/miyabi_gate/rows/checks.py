"""The Checks row: whatever passes on the base passes on the change, and every command was seen to its end."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems.results.complaints import new_complaints
from miyabi_gate.changes.missing import tests_never_run
from miyabi_gate.changes.paths import belongs_to_tests
from miyabi_gate.changes.weakening import listed
from miyabi_gate.commands import MIGRATIONS, Check, Checks, resolve_checks
from miyabi_gate.rows.affected import note_duration, run_or_narrow
from miyabi_gate.rows.early import broken_nearby
from miyabi_gate.rows.failures import WHOLE_COMMAND, find_failures
from miyabi_gate.rows.ignored import needing_ignored_files
from miyabi_gate.rows.on_base import results_on_base, warm_caches
from miyabi_gate.rows.row import Judged, judged, tests_count
from miyabi_gate.rows.subject import Subject
from miyabi_gate.running.affected import left_out
from miyabi_gate.running.baseline import baseline, keep_as_baseline
from miyabi_gate.running.checkout import SetupFailedError, with_tools_outside
from miyabi_gate.running.run import Run
from miyabi_gate.running.shell import OUTPUT_KEPT
from miyabi_gate.running.wants import wants_of
from miyabi_gate.verdict import Finding, NotSeen, Severity
from miyabi_workspace import is_loopback

_NOT_FOUND = 127


@dataclass(frozen=True)
class Compared:
    """One check on both sides. `before` is None where the base had nothing to tell."""

    check: Check
    before: Run | None
    after: Run
    findings: tuple[Finding, ...] = ()
    flaky: frozenset[str] = frozenset()
    already_red: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Checked(Judged):
    runs: tuple[Compared, ...] = field(default=())

    @property
    def tests(self) -> list[Compared]:
        return [one for one in self.runs if one.check.name == "test"]


def judge_checks(subject: Subject) -> Checked:
    checkout, findings = subject.checkout, []
    if not checkout.checks.tests and any(file.role == "test" or file.tests_changed for file in subject.files):
        _adopt_first_tests(subject)
    has_tests, code = bool(checkout.checks.tests), [file.path for file in subject.in_reach_of_tests]
    others = [file.path for file in subject.files if file.path not in code]
    moved = [file.change.old.path for file in subject.in_reach_of_tests if file.change.old.path != file.path]
    checkout.limit_to(subject.change.candidate, [*code, *moved], others)
    needed = () if subject.change.quick and subject.claim == "docs" else checkout.checks.checks
    tests = [check for check in needed if check.name == "test" and not checkout.adopted]
    runs = run_or_narrow(subject, tests) if subject.change.quick else {}
    if not subject.change.quick:
        warm_caches(subject, tests)
    try:
        nearby = (broken_nearby(subject, check) for check in tests if not subject.change.tells_all)
        if early := next(filter(None, nearby), None):
            return _stopped_early(*early)
        waiting = tuple(check for check in needed if check not in runs)
        runs |= checkout.run_all(subject.candidate, waiting) if waiting else {}
    except SetupFailedError as error:
        if not checkout.adopted:
            checkout.set_up(checkout.base)  # It raises if the fault is not the change's.
        message = f"The set-up command {error.run.exceeded or 'fails'} on the change."
        failure = _refused(subject, "set-up command", None, error.run) or _finding(
            "setup-failed", "blocker", message, error.run
        )
        return Checked(judged("checks", [failure], "unknown", seen="").row, (failure,))
    if checkout.adopted:
        # Without a test seen to run, the machine may simply lack the runner.
        runs = {
            check: run
            for check, run in runs.items()
            if check.name != "test" or run.cases or run.ran or run.hindered
        }
    compared = [
        _compare_tests(subject, check, results_on_base(subject, check, run) if check in tests else None, run)
        if check.name == "test"
        else _compare(subject, check, run)
        for check, run in runs.items()
    ]
    for check in tests:
        note_duration(subject, check, runs[check])
    compared.sort(key=lambda one: one.check.name != "test")
    findings = [finding for one in compared for finding in one.findings]
    findings += _about_the_tests(
        subject, [one.after for one in compared if one.check.name == "test"], has_tests
    )
    result = judged("checks", findings, "unknown", seen="Whatever passes on the base passes on the change.")
    for one in (one for one in compared if not one.findings and not one.flaky):
        keep_as_baseline(checkout, subject.change.candidate, one.check, one.after)
    return Checked(
        result.row,
        result.findings,
        tuple(compared),
        not_seen=(*_not_seen(subject, compared), *_not_there(subject, compared)),
    )


def _stopped_early(test: Check, run: Run, broken: frozenset[str]) -> Checked:
    message = (
        f"This change fails {tests_count(broken)}: {listed(set(broken))}. The other checks were not run."
    )
    failure = _finding("check-failed", "blocker", message, run)
    row = judged("checks", [failure], "unknown", seen="").row
    return Checked(row, (failure,), (Compared(test, None, run, (failure,)),))


def _not_seen(subject: Subject, compared: list[Compared]) -> Iterator[NotSeen]:
    if subject.checkout.scopes:
        yield NotSeen(what="other tests", why="Only the affected tests ran. `miyabi prove` runs them all.")
    if skipped := _skipping_themselves(subject, [one.after for one in compared]):
        why = f"These new tests were skipped here, so they never ran: {listed(skipped)}."
        yield NotSeen(what="skipped tests", why=why)
    for one in compared:
        idle = (finding for finding in one.findings if finding.kind in ("not-installed", "not-working"))
        yield from (NotSeen(what=one.check.name, why=finding.message) for finding in idle)
    if red := {key for one in compared for key in one.already_red}:
        why = f"{tests_count(red)} failed here on the base too, and so guarded nothing: {listed(red)}."
        if hosts := sorted({host for one in compared if one.already_red for host in one.after.refused}):
            why += f" {subject.checkout.gate.runner.refusal(hosts)}"
        wants = (
            want for one in compared if one.already_red for want in _wants(subject, one.check, one.after)
        )
        yield NotSeen(what="failing tests", why=" ".join([why, *dict.fromkeys(wants)]))
    for one in (
        one for one in compared if one.check.name == "test" and one.after.cases is None and one.after.ok
    ):
        yield NotSeen(what="single tests", why=f"The {one.check.title} reports no result for each test.")


def _not_there(subject: Subject, compared: list[Compared]) -> Iterator[NotSeen]:
    checkout = subject.checkout
    if any(check.ecosystem for check in checkout.checks.checks) or not compared:
        for why in left_out(checkout.checks, [file.path for file in subject.in_reach_of_tests]):
            yield NotSeen(what="suite", why=why)
    for one in (one for one in compared if one.check.name == "test"):
        for fault in checkout.needs_of(one.check).absent.values():
            yield NotSeen(what="service", why=f"{fault.message}, so the tests ran without it.")


def _skipping_themselves(subject: Subject, runs: list[Run]) -> set[str]:
    old = {block.name for block in subject.edits.before}
    new = subject.edits.written - old
    skipped = {run.name_of(key) for run in runs for key in run.having("skipped")}
    return (new & skipped).difference(*(run.executed() for run in runs))


def _adopt_first_tests(subject: Subject) -> None:
    """With no tests on the base there are none to evade, so the change may say how its own are run."""
    checkout = subject.checkout
    offered = with_tools_outside(
        resolve_checks(checkout.gate.config.checks, checkout.look(subject.candidate))
    )
    if offered.tests:
        checkout.checks = Checks(offered.setups, (*checkout.checks.checks, *offered.tests), offered.lockfiles)
        checkout.adopted = subject.candidate


def _about_the_tests(subject: Subject, runs: list[Run], has_tests: bool) -> Iterator[Finding]:
    checkout = subject.checkout
    if not runs and (checkout.adopted or not has_tests):
        message = f"The repository has no test command; name one under [checks] in {FILE_NAME}."
        yield _finding(
            "no-test-command", "major", " ".join([message, *checkout.needs_of(None).found.unparsed])
        )
    elif checkout.adopted:
        message = "These are the repository's first tests, so the change says how they are run."
        yield _finding("first-tests", "note", message)
    elif subject.claim != "docs" and all(run.ok and run.tests_run == 0 for run in runs):
        cause = (
            "The test command ran no test." if runs else "No suite's tests can be affected by this change."
        )
        yield _finding("no-tests-ran", "major", cause)
    elif subject.claim in ("refactor", "dependencies", "chore") and not _shows_any_test(subject, runs):
        yield _finding(
            "no-tests-ran", "major", "The test command reports no test, and there is no test file."
        )
    for path in tests_never_run(subject.edits, runs, subject.base_tree.test_code):
        message = "No test command runs this new file, so its tests may be failing."
        edits = [file.edit for file in subject.files if file.path == path]
        yield _finding("test-not-run", "major", message).but(path=path).acceptable(edits)


def _shows_any_test(subject: Subject, runs: list[Run]) -> bool:
    return any(run.tests_run for run in runs) or any(map(belongs_to_tests, subject.base_tree.entries))


def _compare(subject: Subject, check: Check, after: Run) -> Compared:
    if after.ok:
        return Compared(check, None, after)  # A green check needs no excuse from the base.
    before, fails = baseline(subject.checkout, check), failure_of(check, after)
    if finding := _refused(subject, check.title, before, after):
        return Compared(check, before, after, (finding,))
    if before.ok:
        finding = _finding("check-failed", "blocker", f"{fails}; it passes on the base.", after)
    elif before.code == after.code == _NOT_FOUND and check.source != FILE_NAME:
        finding = _finding("not-installed", "note", f"The {check.title} is not installed here.")
    elif check.name == MIGRATIONS:
        message = f"`{check.command}` fails on the base too. Set `checks.before` in {FILE_NAME} to migrate."
        finding = _finding("not-working", "note", message)
    elif _is_our_wrong_guess(check, before, after):
        message = f"{fails} before it checks anything, as on the base. Set `{check.name}` in {FILE_NAME} to fix that."
        finding = _finding("not-working", "note", message)
    elif not (before.complaints and after.complaints) or "&&" in check.command:
        finding = _finding("still-red", "major", f"{fails}, as it does on the base.", after)
    elif (new := new_complaints(before.complaints, after.complaints))[0]:
        message = f"{fails}, with more complaints than on the base: {new[0]} new."
        shown = after.but(output="\n".join(new[1])[:OUTPUT_KEPT])
        # The project does not keep this check green, so whether these matter is for a person to say.
        edits = [file.edit for file in subject.in_reach_of_tests]
        finding = _finding("new-complaints", "major", message, shown).acceptable(message, edits)
    else:
        finding = _finding(
            "old-complaints", "note", f"{fails}, with no complaint that the base does not have."
        )
    return Compared(check, before, after, (finding,))


def _is_our_wrong_guess(check: Check, before: Run, after: Run) -> bool:
    """A command that we put together from a tool's settings, and that says the same whatever the code."""
    ours = not check.source.endswith((FILE_NAME, "package.json", "akefile")) and after.outcome == "failed"
    return ours and not after.hindered and not after.complaints and before.output == after.output


def _compare_tests(subject: Subject, test: Check, before: Run | None, first: Run) -> Compared:
    if finding := _refused(subject, test.title, before, first):
        return Compared(test, before, first, (finding,))
    found = find_failures(subject.checkout, subject.candidate, test, before, first)
    after, flaky = found.run, found.flaky | (before.flaky if before else frozenset())
    if found.broken:
        message = f"This change fails {tests_count(found.broken)}: {listed(set(found.broken))}."
        if after.outcome == "timed-out":
            seconds = subject.checkout.gate.config.checks.timeout
            during = (
                ""
                if WHOLE_COMMAND in found.broken
                else f" Unfinished or failed: {listed(set(found.broken))}."
            )
            message = (
                f"The {test.title} timed out after {seconds:g} s (`checks.timeout` in {FILE_NAME}).{during}"
            )
        elif WHOLE_COMMAND in found.broken or after.exceeded:
            message = f"{failure_of(test, after)} with this change."
        return Compared(test, before, after, (_finding("check-failed", "blocker", message, after),), flaky)
    findings = []
    if not after.whole or not after.shows_a_pass:
        # What would have run after the failure is unknown.
        how = f"{failure_of(test, after)}, as it does on the base"
        cause = f"The {test.title} ends before its tests do" if after.ok else how
        message = " ".join([f"{cause}, so some tests may not have run.", *_wants(subject, test, after)])
        findings.append(_finding("still-red", "major", message, after))
    red = frozenset(after.failed - flaky)
    if subject.claim != "docs":
        findings += needing_ignored_files(after.select(red), subject.checkout.gate.ignored)
    return Compared(test, before, after, tuple(findings), flaky, red)


def _wants(subject: Subject, test: Check, run: Run) -> Iterator[str]:
    return wants_of(run, subject.checkout.needs_of(test), () if run.ok else subject.checkout.gate.ignored())


def _refused(subject: Subject, title: str, before: Run | None, after: Run) -> Finding | None:
    needless = _needless(subject, before, after) if before else ()
    hosts = tuple(host for host in after.refused if host not in needless)
    if after.ok or after.exceeded or not hosts:
        return None
    message = (
        f"The {title} fails, perhaps for want of the network. {subject.checkout.gate.runner.refusal(hosts)}"
    )
    # As with a check that the base fails too, another attempt cannot fix it and the verdict is not kept.
    return _finding("host-refused", "major", message, after).but(hosts=hosts)


def _needless(subject: Subject, before: Run, after: Run) -> tuple[str, ...]:
    """Hosts that the base does without, or that only old tests need, which fail there as they do here."""
    if before.ok:
        return before.refused
    failing = set(map(after.name_of, after.failed))
    if not (before.whole and before.shows_a_pass) or failing & subject.edits.written:
        return ()
    # A server on this machine is a service that the suite lacks, and the user can supply.
    return tuple(host for host in before.refused if not is_loopback(host.rpartition(":")[0]))


def failure_of(check: Check, run: Run) -> str:
    return f"The {check.title} " + (run.exceeded or ("times out" if run.outcome == "timed-out" else "fails"))


def _finding(kind: str, severity: Severity, message: str, run: Run | None = None) -> Finding:
    return Finding(row="checks", kind=kind, severity=severity, message=message, output=run and run.output)
