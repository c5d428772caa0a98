from .bench import Bench as Bench
from .changes.paths import is_protected as is_protected
from .commands import Check as Check, Checks as Checks, resolve_checks as resolve_checks
from .judging import judge as judge
from .report import evidence as evidence, feedback as feedback, summary as summary
from .rows.diff import guard as guard
from .running.stage import check_commit as check_commit
from .settings import ChecksConfig as ChecksConfig, GateConfig as GateConfig, ReviewConfig as ReviewConfig
from .verdict import (
    Change as Change,
    CheckResult as CheckResult,
    Finding as Finding,
    Proof as Proof,
    Reading as Reading,
    Remark as Remark,
    Verdict as Verdict,
)
