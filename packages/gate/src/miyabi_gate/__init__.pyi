from .additions import with_witness as with_witness
from .changes.protection import is_protected as is_protected, protected_patterns as protected_patterns
from .commands import Check as Check, Checks as Checks, resolve_checks as resolve_checks
from .context import Gate as Gate
from .crossing import Tried as Tried, TriedTest as TriedTest, try_tests as try_tests
from .decision import WITNESS_FAILED as WITNESS_FAILED, accept as accept, decide as decide
from .judging import is_unread as is_unread, judge as judge, with_reading as with_reading
from .local.proving import prove as prove
from .reports.annotations import (
    findings_in_diff as findings_in_diff,
    line_comment as line_comment,
    workflow_annotations as workflow_annotations,
    workflow_command as workflow_command,
)
from .reports.markdown import evidence as evidence
from .reports.page import (
    change_html as change_html,
    change_style as change_style,
    sentence_html as sentence_html,
)
from .reports.screen import next_step as next_step, screen as screen
from .reports.text import feedback as feedback, summary as summary
from .rows.diff import guard as guard
from .running.commits import Prepared as Prepared, check_commit as check_commit, prepare as prepare
from .settings import (
    ChecksConfig as ChecksConfig,
    GateConfig as GateConfig,
    ReviewConfig as ReviewConfig,
    SuiteConfig as SuiteConfig,
)
from .trouble import Trouble as Trouble, find_trouble as find_trouble
from .verdict import (
    Change as Change,
    CheckResult as CheckResult,
    Claim as Claim,
    Coverage as Coverage,
    Expectation as Expectation,
    Finding as Finding,
    NotSeen as NotSeen,
    Proof as Proof,
    Reading as Reading,
    Remark as Remark,
    Row as Row,
    Strength as Strength,
    Verdict as Verdict,
)
