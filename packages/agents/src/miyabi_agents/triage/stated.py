"""What people have already said about an issue, in labels or in the fields of an issue form."""

import re
from collections.abc import Iterable

from miyabi_github.labels import values

_FIELDS = {
    "type": ("type", "kind", "issue type", "type of issue", "request type", "type of request"),
    "priority": ("priority", "prio", "urgency"),
    "severity": ("severity", "sev"),
    "complexity": ("complexity", "size", "effort"),
}
_FIELD_NAMED = {name: field for field, names in _FIELDS.items() for name in names}
# Each value, and the words with which an answer that means it begins.
_ANSWERS = {
    "type": {
        "bug": "bugs?|bugfix|defect|regression|crash",
        "feature": "features?|feat|new feature|enhancement|improvement",
        "docs": "docs?|documentation",
        "refactor": "refactor(?:ing)?|clean ?up",
        "test": "tests?|testing",
        "dependencies": "dependenc(?:y|ies)|deps",
        "architecture": "architecture",
        "deployment": "deploy(?:ment)?",
        "question": "questions?|support",
    },
    "priority": {
        "P0-Critical": "p?0|critical|urgent|blocker|highest",
        "P1-High": "p1|high|important",
        "P2-Medium": "p2|medium|normal|moderate",
        "P3-Low": "p[34]|low|lowest|minor",
    },
    "severity": {
        "Sev.1-Critical": "sev ?1|s1|critical|blocker",
        "Sev.2-High": "sev ?2|s2|high|major",
        "Sev.3-Medium": "sev ?3|s3|medium|normal|moderate",
        "Sev.4-Low": "sev ?4|s4|low|minor|trivial|cosmetic",
    },
    "complexity": {
        "small": "small|x?s|low|trivial",
        "medium": "medium|m|moderate",
        "large": "x?large|x{0,2}l|high|epic",
    },
}
_PREFIXED = re.compile(r"([^:/]+)[:/](.*)")
_BARE_PRIORITY = re.compile(r"p[0-4]\b", re.I)
_NOT_THE_FORM = re.compile(r"<!--.*?(?:-->|\Z)|^(`{3,}|~{3,}).*?(?:^\1|\Z)", re.S | re.M)
_HEADING = re.compile(r"^#{1,6}[ \t](.*)$", re.M)
_CHECKBOX = re.compile(r"^[ \t]*[-*] \[([ xX])\](.*)$", re.M)


def in_labels(labels: Iterable[str]) -> dict[str, str]:
    """Field to value. Our own labels come before others' schemes, such as `kind/bug` or `priority: high`."""
    names = list(labels)
    said = _understood(_labelled(names))
    for family in ("type", "priority", "severity"):
        if ours := values(names, family):
            said[family] = ours[0]
    return said


def families(labels: Iterable[str]) -> set[str]:
    """The fields that have a label, even one whose value we do not know, such as `type:chore`."""
    names = list(labels)
    return {field for field, _ in _labelled(names)} | set(in_labels(names))


def in_form(body: str) -> dict[str, str]:
    """Field to value, from a heading with its answer below, which is how forges write out a form."""
    text = _NOT_THE_FORM.sub("", body)
    _, *sections = _HEADING.split(text)
    pairs = [(heading, _chosen(below)) for heading, below in zip(sections[::2], sections[1::2], strict=True)]
    return _understood((field, answer) for name, answer in pairs if (field := _FIELD_NAMED.get(_words(name))))


def _labelled(names: Iterable[str]) -> list[tuple[str, str]]:
    found = []
    for name in names:
        if (match := _PREFIXED.match(name)) and (field := _FIELD_NAMED.get(_words(match[1]))):
            found.append((field, match[2]))
        elif _BARE_PRIORITY.match(name):
            found.append(("priority", name))
        elif _words(name) in ("feature", "feature request", "docs", "refactor", "refactoring"):
            found.append(("type", name))
    return found


def _chosen(section: str) -> str:
    if boxes := _CHECKBOX.findall(section):
        ticked = [text for mark, text in boxes if mark != " "]
        return ticked[0] if len(ticked) == 1 else ""
    return section.strip().partition("\n")[0]


def _understood(answers: Iterable[tuple[str, str]]) -> dict[str, str]:
    said: dict[str, str] = {}
    for field, answer in answers:
        words = _words(answer)
        for value, pattern in _ANSWERS[field].items():
            if re.match(rf"(?:{pattern})\b", words):
                said.setdefault(field, value)
    return said


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", text.lower()))
