"""What the gate is asked, and what it answers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from miyabi_contract import Model, counted, omitted

Proof = Literal["proven", "checked", "unproven"]
# An issue's type, or `change` for code that came with no word of what it is.
Claim = Literal["bug", "feature", "change", "refactor", "dependencies", "docs", "test"]
RowName = Literal["diff", "checks", "red-green", "weakening", "strength", "reading"]
Status = Literal["passed", "failed", "unknown", "not-owed"]
Severity = Literal["blocker", "major", "minor", "note"]
Outcome = Literal["passed", "failed", "timed-out"]

LINES = "lines"

_NAMES_KEPT = 25
_NAME_LENGTH = 200


@dataclass(frozen=True)
class Change:
    """Two commits of the mirror; `base` is an ancestor of `candidate`.

    `claim` is what the change is said to be, and `vouched` means that a maintainer said so, not a model or a form.
    `accepted` holds the ids of the changed expectations that a maintainer has accepted.
    `by_person` means that no engine or agent wrote it, so it may edit the configuration of CI and of agents.
    """

    base: str
    candidate: str
    claim: Claim | None = None
    vouched: bool = False
    accepted: frozenset[str] = frozenset()
    by_person: bool = False


class Row(Model):
    """What one rule of the gate came to. `unknown` means that it has not seen enough, which is never ready."""

    name: RowName
    status: Status
    reason: str = ""


class Expectation(Model):
    """What old tests expected and expect now. `id` names this exact edit."""

    id: str
    tests: tuple[str, ...]
    old: str
    new: str
    accepted: bool = False


class Finding(Model):
    """`kind` is a stable name. `output` is the end of what a check printed, for the engine to read.

    `hosts` are those that the sandbox refused to a check that then failed.
    """

    row: RowName
    kind: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    output: str | None = None
    expectation: Expectation | None = omitted()
    hosts: tuple[str, ...] | None = omitted()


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
    suite: str | None = omitted()


class CheckResult(Model):
    """A check on one commit. `output` is the end of what it printed. `tests` is how many were seen to run."""

    name: str
    command: str
    passed: bool
    output: str
    suite: str | None = omitted()
    tests: int | None = omitted()


class Strength(Model):
    """How many hunks were undone and mutants made, and how many of each some test noticed.

    One that did not compile or load is not counted. `complete` is false if the time ran out first.
    """

    hunks: int = 0
    hunks_held: int = 0
    mutants: int = 0
    mutants_caught: int = 0
    complete: bool = True

    @property
    def sentence(self) -> str:
        counts = ((self.hunks_held, self.hunks, "undone hunk"), (self.mutants_caught, self.mutants, "mutant"))
        seen = " and ".join(f"{n} of {counted(total, what)}" for n, total, what in counts if total)
        if not self.complete:
            return f"Tests noticed {seen} before the time ran out." if seen else "The time ran out."
        return f"Tests noticed {seen}." if seen else "There was nothing to undo or mutate."


class Coverage(Model):
    """How many changed lines can run, and how many of them a test was seen to run."""

    changed: int
    run: int

    @property
    def sentence(self) -> str:
        return f"Tests ran {self.run} of {counted(self.changed, 'changed line')}."


class NotSeen(Model):
    """Something that `proven` usually includes, and that could not be looked at. `what` is a stable name."""

    what: str
    why: str


class Verdict(Model):
    """`passed` lets the commit reach the branch; `proof` says whether as ready or as a draft.

    `mendable` marks a pass that is unproven for a reason the engine could mend: a missing test, a weakening.
    `sandboxed` is None if nothing was run. `reading` is the reviewer's summary, None if there was no review.
    `claim` is what the change was judged as. A verdict that release 0.1 stored has neither it nor `rows`.
    `strength` is None if that row did not run, and `coverage` if no line was watched.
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
    claim: Claim | None = None
    rows: tuple[Row, ...] = ()
    strength: Strength | None = None
    coverage: Coverage | None = None
    not_seen: tuple[NotSeen, ...] = ()

    @property
    def ready(self) -> bool:
        return self.passed and self.proof != "unproven"

    @property
    def lines_seen(self) -> bool:
        """If not, it is at best `checked`, and is never merged automatically."""
        return all(item.what != LINES for item in self.not_seen)

    @property
    def refused_hosts(self) -> tuple[str, ...]:
        """A check failed after the sandbox refused it these, so its failure says nothing of the change."""
        return tuple(dict.fromkeys(host for finding in self.findings for host in finding.hosts or ()))

    @property
    def unaccepted(self) -> tuple[Expectation, ...]:
        """The changed expectations that wait for a maintainer."""
        found = (finding.expectation for finding in self.findings)
        return tuple(expectation for expectation in found if expectation and not expectation.accepted)
