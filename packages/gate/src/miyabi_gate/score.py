"""The score: 100 less fixed deductions."""

from collections.abc import Sequence

from miyabi_gate.verdict import Finding

_DEDUCTIONS = {"blocker": 40, "major": 15, "minor": 2, "note": 0}
_EACH_ROW_UNPROVEN = 10


def blocks(finding: Finding) -> bool:
    """A broken Diff rule or a newly failing check, which no `min_score` lets through."""
    return finding.severity == "blocker" and finding.row != "reading"


def unproves(finding: Finding) -> bool:
    return finding.severity == "major" and finding.row != "reading"


def score(findings: Sequence[Finding], min_score: int) -> int:
    faults = 100 - sum(_DEDUCTIONS[finding.severity] for finding in findings if not unproves(finding))
    gaps = _EACH_ROW_UNPROVEN * len({finding.row for finding in findings if unproves(finding)})
    # Want of proof makes a draft. It must not be what blocks a change, whatever the operator's bar.
    return max(0, faults - gaps, min(faults, min_score))
