"""Judge a candidate commit by evidence."""

from miyabi_agents.gate.bench import Bench
from miyabi_agents.gate.commands import Check, Checks, resolve_checks
from miyabi_agents.gate.guards import guard
from miyabi_agents.gate.judge import judge
from miyabi_agents.gate.paths import is_protected
from miyabi_agents.gate.report import evidence, feedback, summary
from miyabi_agents.gate.stage import check_commit
from miyabi_agents.gate.verdict import Change, CheckResult, Finding, Proof, Reading, Remark, Verdict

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
