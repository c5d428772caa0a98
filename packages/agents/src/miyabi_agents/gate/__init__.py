"""Released names that now live in `miyabi_gate`. New code imports them from there."""

import miyabi_gate
from miyabi_gate import (
    Check,
    CheckResult,
    Checks,
    Finding,
    Gate as Bench,
    Proof,
    Reading,
    Remark,
    Verdict,
    check_commit,
    evidence,
    feedback,
    guard,
    is_protected,
    judge,
    resolve_checks,
    summary,
)

__all__ = [
    "Bench",
    "Change",
    "Check",
    "CheckResult",
    "Checks",
    "Finding",
    "Proof",
    "Reading",
    "Remark",
    "Verdict",
    "check_commit",
    "evidence",
    "feedback",
    "guard",
    "is_protected",
    "judge",
    "resolve_checks",
    "summary",
]


class Change(miyabi_gate.Change):
    """With the flag that has since become a claim."""

    def __init__(self, base: str, candidate: str, refactor: bool = False) -> None:
        super().__init__(base, candidate, "refactor" if refactor else None, vouched=refactor)

    @property
    def refactor(self) -> bool:
        return self.vouched
