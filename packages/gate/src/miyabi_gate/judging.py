"""Every row of the gate, and the verdict that follows from them."""

from collections.abc import Callable, Sequence
from typing import get_args

from miyabi_contract.secrets import redact
from miyabi_gate.bench import Bench
from miyabi_gate.changes.diff import FileChange
from miyabi_gate.changes.paths import is_lockfile
from miyabi_gate.rows.diff import changed_lines, inspect
from miyabi_gate.running.stage import View, open_stage
from miyabi_gate.score import blocks, score, unproves
from miyabi_gate.trial import Trial, hold_trial
from miyabi_gate.verdict import Change, Finding, Names, Proof, Reading, Severity, Verdict

_DIFF_SHOWN = 200_000
_FINDINGS_KEPT = 40
_OUTPUTS_KEPT = 4
_MESSAGE_LENGTH = 700
_NOT_THE_ENGINES = ("no-test-command", "still-red", "inseparable")


def judge(bench: Bench, change: Change, read: Callable[[str], Reading] | None) -> Verdict:
    """`read` reviews the diff, last and only if nothing else blocks; None if the engine cannot be asked."""
    files, broken = inspect(bench, change)
    verdict = Verdict(
        base=change.base,
        commit=change.candidate,
        passed=False,
        score=0,
        proof="unproven",
        files=len(files),
        lines=changed_lines(files),
    )
    if broken:
        return _conclude(bench, verdict, broken, "unproven", "")
    with open_stage(bench, View("the base", change.base)) as stage:
        trial = hold_trial(stage, change, files)
    env, findings = bench.runner.env, trial.findings

    def names(tests: set[str] | frozenset[str]) -> Names:
        return Names.of([redact(name, env) for name in tests])

    verdict = verdict.but(
        checks=tuple(trial.comparisons),
        red_green=names(trial.red.tests),
        weak_red=trial.red.weak,
        weakened=names(trial.weakened),
        flaky=names(trial.flaky),
        already_red=names(trial.already_red),
        sandboxed=bench.runner.confined if stage.checks.checks else None,
    )
    if read is None:
        message = "No model read the diff, since the engine cannot be asked questions."
        findings.append(Finding(row="reading", kind="not-read", severity="note", message=message))
    elif not any(map(blocks, findings)):
        bench.report("Reading the diff")
        reading = read(_for_reading(files))
        verdict = verdict.but(reading=_tidy(bench, reading.summary, 2000))
        findings += [Finding(row="reading", kind="remark", **dict(remark)) for remark in reading.remarks]
    return _conclude(bench, verdict, findings, *_proof(trial))


def _proof(trial: Trial) -> tuple[Proof, str]:
    if gaps := [finding for finding in trial.findings if blocks(finding) or unproves(finding)]:
        return "unproven", gaps[0].message
    if count := len(trial.red.tests):
        tests = "A test fails" if count == 1 else f"{count} tests fail"
        return "proven", f"{tests} on the base and not with this change, and none was weakened."
    return "checked", f"The checks pass, and no new test is owed: {trial.excuse}."


def _conclude(
    bench: Bench, verdict: Verdict, findings: Sequence[Finding], proof: Proof, reason: str
) -> Verdict:
    bar = bench.config.review.min_score
    points = score(findings, bar)
    blocker = next(filter(blocks, findings), None)
    if blocker:
        reason = f"{blocker.path}: {blocker.message}" if blocker.path else blocker.message
    elif points < bar:
        reason = f"The review's findings bring the score to {points}; review.min_score asks for {bar}."
    passed = not blocker and points >= bar
    ordered = sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
    with_output = [finding for finding in ordered if finding.output][:_OUTPUTS_KEPT]
    return verdict.but(
        passed=passed,
        score=points,
        proof=proof,
        reason=_tidy(bench, reason, _MESSAGE_LENGTH),
        mendable=passed and any(unproves(item) and item.kind not in _NOT_THE_ENGINES for item in findings),
        findings=tuple(
            finding.but(
                message=_tidy(bench, finding.message, _MESSAGE_LENGTH),
                path=finding.path and _tidy(bench, finding.path, 300),
                output=finding.output if finding in with_output else None,
            )
            for finding in ordered[:_FINDINGS_KEPT]
        ),
    )


def _tidy(bench: Bench, text: str, length: int) -> str:
    safe = redact(text, bench.runner.env).encode(errors="replace").decode()
    return safe if len(safe) <= length else safe[: length - 1] + "…"


def _for_reading(files: Sequence[FileChange]) -> str:
    """Every file has its share of the room, so that a long one cannot push another out of sight."""
    room, shown = _DIFF_SHOWN, {}
    for done, file in enumerate(sorted(files, key=lambda file: len(file.patch))):
        share = 0 if file.binary or is_lockfile(file.path) else room // (len(files) - done)
        header = file.patch.partition("\n")[0]
        cut = f"{file.patch[:share] or header}\n[the rest of this file's diff is left out]\n"
        shown[file.path] = file.patch if len(file.patch) <= share else cut
        room = max(0, room - len(shown[file.path]))
    return "".join(shown[file.path] for file in files)[: 2 * _DIFF_SHOWN]
