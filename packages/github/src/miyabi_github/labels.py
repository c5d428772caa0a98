"""Miyabi's labels, and how a repository's own spellings map to them."""

import re
from collections.abc import Iterable
from typing import Literal, get_args

from miyabi_github.models import Label

State = Literal["pending", "analyzing", "implementing", "reviewing", "done", "blocked", "failed", "paused"]
IssueType = Literal[
    "bug", "feature", "docs", "refactor", "test", "architecture", "deployment", "question", "dependencies"
]  # fmt: skip
Priority = Literal["P0-Critical", "P1-High", "P2-Medium", "P3-Low"]
Severity = Literal["Sev.1-Critical", "Sev.2-High", "Sev.3-Medium", "Sev.4-Low"]

STATES: tuple[State, ...] = get_args(State)
TRIGGER = "trigger:agent-execute"

_FAMILIES: dict[str, tuple[tuple[str, ...], str, str]] = {
    "state": (STATES, "0e8a16", "Miyabi is at this stage with the issue"),
    "type": (get_args(IssueType), "1d76db", "What kind of work the issue asks for"),
    "priority": (get_args(Priority), "fbca04", "How soon the issue should be taken"),
    "severity": (get_args(Severity), "f9d0c4", "How much harm the problem does"),
    "trigger": (("agent-execute",), "5319e7", "Approves the issue for Miyabi to code"),
}
# What a person has to notice or may set stands out from its family.
_OWN = {
    "state:pending": ("bfd4f2", "Waiting for triage. Add it to resume an issue that stopped"),
    "state:blocked": ("b60205", "Miyabi waits for a person; its comment says why"),
    "state:failed": ("b60205", "An error that is not the issue's fault stopped Miyabi"),
    "state:paused": ("cccccc", "Miyabi leaves the issue alone until this is removed"),
    "state:done": ("6f42c1", "Miyabi has finished with the issue"),
}


def _label(name: str, color: str, description: str) -> Label:
    color, description = _OWN.get(name, (color, description))
    return Label.model_construct(name=name, color=color, description=description)


LABELS = tuple(
    _label(f"{family}:{value}", color, description)
    for family, (values, color, description) in _FAMILIES.items()
    for value in values
)
_KNOWN = {label.name.casefold(): label.name for label in LABELS}
_STOCK_TYPES = {
    "bug": "bug",
    "dependencies": "dependencies",
    "enhancement": "feature",
    "documentation": "docs",
    "question": "question",
}
# A shortcode such as `:bug:`, or any run of symbols outside ASCII.
_EMOJI = re.compile(r"^(?::[a-z0-9_+-]+:\s*|(?:[^\w\x00-\x7f]|[\s\u2139])+)")


def canonical(name: str) -> str:
    """A label's name without its leading emoji, and in our spelling if it is one of ours."""
    bare = _EMOJI.sub("", name).strip() or name
    return _KNOWN.get(bare.casefold(), bare)


def values(labels: Iterable[str], family: str) -> list[str]:
    """The known values of one family among canonical names. GitHub's stock labels count as types."""
    names = list(labels)
    found = [value for value in _FAMILIES[family][0] if f"{family}:{value}" in names]
    if family == "type":
        found += [_STOCK_TYPES[name.casefold()] for name in names if name.casefold() in _STOCK_TYPES]
    return list(dict.fromkeys(found))


def state_of(labels: Iterable[str]) -> State | None:
    """Of several state labels the one that comes last in `STATES` holds, so `paused` always does."""
    names = set(labels)
    return next((state for state in reversed(STATES) if f"state:{state}" in names), None)
