"""What the gate is asked, and what it answers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from miyabi_contract import Model

Proof = Literal["proven", "checked", "unproven"]
Row = Literal["diff", "checks", "red-green", "weakening", "reading"]
Severity = Literal["blocker", "major", "minor", "note"]
Outcome = Literal["passed", "failed", "timed-out"]

_NAMES_KEPT = 25
_NAME_LENGTH = 200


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


class Names(Model):
    """Tests: how many there are, and the first few."""

    count: int = 0
    first: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: Collection[str]) -> Self:
        return cls(count=len(names), first=tuple(name[:_NAME_LENGTH] for name in sorted(names)[:_NAMES_KEPT]))


class Result(Model):
    """One run of a check. The counts are None where the command does not give them."""

    outcome: Outcome
    seconds: float
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None


class Comparison(Model):
    """A check on the base and on the candidate. `before` is None where the base had nothing to tell."""

    name: str
    command: str
    source: str
    before: Result | None
    after: Result


class CheckResult(Model):
    """A check on one commit. `output` is the end of what it printed."""

    name: str
    command: str
    passed: bool
    output: str


class Verdict(Model):
    """`passed` lets the commit reach the branch; `proof` says whether as ready or as a draft.

    `mendable` marks a pass that is unproven for a reason the engine could mend: a missing test, a weakening.
    `sandboxed` is None if nothing was run. `reading` is the reviewer's summary, None if there was no review.
    """

    base: str
    commit: str
    passed: bool
    score: int
    proof: Proof
    mendable: bool = False
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    checks: tuple[Comparison, ...] = ()
    red_green: Names = Field(default_factory=Names)
    weak_red: bool = False
    weakened: Names = Field(default_factory=Names)
    flaky: Names = Field(default_factory=Names)
    already_red: Names = Field(default_factory=Names)
    files: int = 0
    lines: int = 0
    sandboxed: bool | None = None
    reading: str | None = None
