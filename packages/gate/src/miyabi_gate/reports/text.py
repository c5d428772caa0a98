"""A verdict in plain words: a line for a status, and what the engine is told."""

from miyabi_contract import one_line
from miyabi_contract.markdown import fenced
from miyabi_gate.decision import NOT_THE_ENGINES
from miyabi_gate.verdict import Finding, RowName, Verdict

ROW_TITLES: dict[RowName, str] = {
    "diff": "Diff",
    "checks": "Checks",
    "red-green": "Red, then green",
    "weakening": "No weakened tests",
    "strength": "Strength",
    "reading": "Reading",
}


def headline(verdict: Verdict) -> str:
    return _state(verdict).capitalize()


def _state(verdict: Verdict) -> str:
    """What was not seen is said in the same breath as the verdict."""
    state = verdict.proof if verdict.passed else "not passed"
    unseen = ", ".join(dict.fromkeys(item.what for item in verdict.not_seen))
    return f"{state} (not seen: {unseen})" if unseen and verdict.passed else state


def summary(verdict: Verdict) -> str:
    return one_line(f"{_state(verdict)}, score {verdict.score}: {verdict.reason}")


def feedback(verdict: Verdict) -> str:
    """What the engine should mend. Flaky tests and those already red are not its business."""
    opening = "Your change passed, but is unproven." if verdict.passed else "Your change did not pass review."
    parts = [opening if not verdict.passed or verdict.proof == "unproven" else "Your change passed."]
    theirs = [
        item for item in verdict.findings if item.severity != "note" and item.kind not in NOT_THE_ENGINES
    ]
    for finding in theirs:
        place = f"{place_of(finding)}: " if finding.path else ""
        parts.append(f"- [{finding.severity}] {place}{finding.message}")
        parts += [fenced(finding.output)] if finding.output else []
    if any(finding.row == "weakening" for finding in theirs):
        parts.append(
            "Restore what the tests checked and make the code satisfy them. If the issue asks for the very "
            "behaviour that an old test forbids, keep your edit: a person will then review it."
        )
    if any(finding.row == "red-green" for finding in theirs):
        parts.append(
            "Add a test, in a test file, that calls the changed code: it must fail without your change "
            "and pass with it."
        )
    if any(finding.kind == "not-run" for finding in theirs):
        parts.append(
            "Add tests that call the code that no test runs, or leave out what the change does not need."
        )
    if any(finding.kind == "special-cased" for finding in theirs):
        parts.append("Remove the lookup, and write code that is right for inputs that the tests do not try.")
    return "\n\n".join(parts)


def place_of(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path or ""
