"""What a row gives back: its status, and the findings behind it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from miyabi_contract import counted
from miyabi_gate.verdict import Finding, NotSeen, Row, RowName, Status


@dataclass(frozen=True)
class Judged:
    row: Row
    findings: tuple[Finding, ...] = ()
    not_seen: tuple[NotSeen, ...] = field(default=(), kw_only=True)


def judged(name: RowName, findings: Iterable[Finding], otherwise: Status, *, seen: str) -> Judged:
    """Passed, for having `seen` this, unless a finding stands against it. A blocker always fails its row."""
    found = tuple(findings)
    statuses: dict[str, Status] = {"blocker": "failed", "major": otherwise}
    for severity, status in statuses.items():
        if worst := next((finding for finding in found if finding.severity == severity), None):
            place = f"{worst.path}: " if worst.path and severity == "blocker" else ""
            return Judged(Row(name=name, status=status, reason=place + worst.message), found)
    return Judged(Row(name=name, status="passed", reason=seen), found)


def unknown(name: RowName, reason: str) -> Judged:
    return Judged(Row(name=name, status="unknown", reason=reason))


def tests_count(tests: Collection[str], adjective: str = "") -> str:
    return counted(len(tests), f"{adjective}test")
