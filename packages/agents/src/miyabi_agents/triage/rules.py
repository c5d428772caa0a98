"""Keywords: the last resort for a type, and the only guide to the other fields without an engine."""

import re
from collections.abc import Iterable

from miyabi_agents.triage.models import Complexity
from miyabi_github.labels import IssueType, Priority, Severity

_READ = 6000
# What a title may declare, as in `fix: ...` or `[Feature request] ...`.
_TAGS: dict[IssueType, str] = {
    "dependencies": r"deps|dependencies|(?:chore|build)\(deps(?:-dev)?\)",
    "bug": "bug|fix|fixme|regression|crash",
    "feature": "feat|feature|enhancement|proposal|suggestion|rfc",
    "docs": "docs?|documentation",
    "refactor": "refactor|refactoring|cleanup",
    "test": "tests?",
    "architecture": "architecture|adr",
    "deployment": "deploy|deployment",
    "question": "question|help|support",
}
# Work that names itself at the start of a title, where the words of a failure would mislead.
_OPENINGS: dict[IssueType, str] = {
    "docs": r"document|(?:add|update|write|improve|fix|correct)\b.{0,30}\b(?:docs?|documentation|readme|docstrings?)",
    "test": r"(?:add|write) (?:\w+ ){0,2}tests?",
    "refactor": r"refactor|clean up|simplify|extract|deduplicate",
    "dependencies": r"bump|(?:upgrade|update) (?:\S+ (?:from \S+ )?to v?\d+|(?:the |all )?dependenc(?:y|ies))",
}
# In a tie the earlier one wins.
_CUES: dict[IssueType, str] = {
    "bug": r"bug|crash\w*|error|exception|traceback|fail\w*|broken|breaks?|wrong\w*|incorrect\w*|regression"
    r"|unexpected\w*|raises?|hangs?|leaks?|fix|reproduce|instead of|expected|(?:does ?n[o']t|not) work\w*",
    "feature": r"add|support|allow|implement|enable|provide|feature|option|ability|propos\w+"
    r"|would be (?:nice|great|useful|helpful)|i(?: would|'d) like",
    "question": r"how (?:do|can|to|should)|is (?:it possible|there)|what is|why|question|can (?:i|someone|anyone)",
    "docs": r"docs|documentation|readme|docstrings?|typo|tutorial",
    "refactor": r"refactor\w*|clean ?up|tech(?:nical)? debt|duplicated code",
    "test": r"test coverage|unit tests?|flaky",
    "architecture": r"architecture|redesign",
    "deployment": r"deploy\w*|ci/cd|release pipeline",
}
_CRITICAL = (
    r"data (?:loss|corruption)|vulnerabilit\w+|remote code execution|sql injection|outage|production is down"
)
_HIGH = r"crash\w*|segfault|segmentation fault|deadlock|hangs?|regression|memory leak|cannot (?:log ?in|start|install)"
_LOW = r"typo|cosmetic|minor|misaligned|nice to have"
_PRIORITIES: dict[Severity, Priority] = {
    "Sev.1-Critical": "P0-Critical",
    "Sev.2-High": "P1-High",
    "Sev.3-Medium": "P2-Medium",
    "Sev.4-Low": "P3-Low",
}


def declared_type(title: str) -> IssueType | None:
    """The type that a title announces."""
    for kind, words in _TAGS.items():
        if re.match(rf"\W*(?:\[[^\]]*\b(?:{words})\b[^\]]*\]|(?:{words})(?: \w+|\(.*?\))?!?:)", title, re.I):
            return kind
    return next((kind for kind, words in _OPENINGS.items() if re.match(rf"(?:{words})\b", title, re.I)), None)


def guess_type(title: str, body: str) -> tuple[IssueType, float]:
    """A type and a confidence that is a rank, not a measured chance."""
    if declared := declared_type(title):
        return declared, 0.7
    in_title, in_body = cue_counts(title, _CUES), cue_counts(body[:_READ], _CUES)
    scores = {kind: 3 * in_title[kind] + min(in_body[kind], 3) for kind in _CUES}
    scores["question"] += 4 * title.rstrip().endswith("?")
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        return "feature", 0.2
    return best, round(0.2 + 0.4 * scores[best] / sum(scores.values()), 2)


def cue_counts(text: str, kinds: Iterable[IssueType]) -> dict[IssueType, int]:
    """How many different keywords of each type `text` holds."""
    return {kind: _count(_CUES[kind], text) for kind in kinds}


def guess_severity(kind: IssueType, title: str, body: str) -> Severity:
    if kind != "bug":
        return "Sev.4-Low"
    text = f"{title}\n{body[:_READ]}"
    if _count(_CRITICAL, text):
        return "Sev.1-Critical"
    if _count(_HIGH, text):
        return "Sev.2-High"
    return "Sev.4-Low" if _count(_LOW, title) else "Sev.3-Medium"


def guess_priority(kind: IssueType, severity: Severity, title: str) -> Priority:
    if kind == "bug" or severity != "Sev.4-Low":
        return _PRIORITIES[severity]
    return "P3-Low" if kind in ("docs", "question") or _count(_LOW, title) else "P2-Medium"


def guess_complexity(kind: IssueType, title: str, body: str) -> Complexity:
    # Ticked boxes are done, or are a template's "I have searched the issues".
    tasks = len(re.findall(r"^[ \t]*[-*] \[ \]", body, re.M))
    words = len(re.sub(r"```.*?(?:```|\Z)", "", body, flags=re.S).split())
    sweeping = kind == "architecture" or _count("rewrite|redesign|migrate|overhaul|epic", title)
    if kind not in ("bug", "question") and (sweeping or tasks >= 5 or words > 600):
        return "large"
    return "medium" if tasks >= 2 or words > 150 else "small"


def _count(words: str, text: str) -> int:
    return len(set(re.findall(rf"\b(?:{words})\b", text.lower())))
