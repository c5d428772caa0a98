"""What the gate is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from miyabi_contract import Model

Proof = Literal["proven", "checked", "unproven"]
Row = Literal["diff", "checks", "red-green", "weakening", "reading"]
Severity = Literal["blocker", "major", "minor", "note"]


@dataclass(frozen=True)
class Change:
    """Two commits of the mirror; `base` is an ancestor of `candidate`.

    `refactor` means that a writer, not a model or a form, typed the issue as one.
    """

    base: str
    candidate: str
    refactor: bool = False


class Finding(Model):
    """`kind` is a stable name. `output` is the end of what a check printed, for the engine to read."""

    row: Row
    kind: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    output: str | None = None


class Remark(Model):
    """One thing that the reading engine found."""

    severity: Severity
    message: str
    path: str | None
    line: int | None


class Reading(Model):
    """The engine's review of a diff against its issue."""

    summary: str
    remarks: list[Remark]


class Verdict(Model):
    """`passed` lets the commit reach the branch; `proof` says whether as ready or as a draft.

    `mendable` marks a pass that is unproven for a reason the engine could mend: a missing test, a weakening.
    """

    base: str
    commit: str
    passed: bool
    score: int
    proof: Proof
    mendable: bool = False
    findings: tuple[Finding, ...] = ()
