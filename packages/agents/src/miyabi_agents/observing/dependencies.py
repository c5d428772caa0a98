"""Which other issues an issue waits for."""

import re
from typing import Literal

from miyabi_agents.project import Project
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.record import Record
from miyabi_contract import Code, MiyabiError

# Possessive, or a long run of spaces could be shared out among the gaps in cubically many ways.
_DEPENDS = re.compile(
    r"\b(?:depends[ \t]++(?:up)?on|blocked[ \t]++by)[*_: \t]*+((?:\s*+(?:[-*,&]|and)?\s*+#\d{1,9}\b)+)", re.I
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_Standing = Literal["open", "resolved", "abandoned"]


def named_in(body: str) -> list[int]:
    """The numbers after `Depends on` or `Blocked by`, outside code."""
    return [
        int(number) for run in _DEPENDS.findall(_CODE.sub("", body)) for number in re.findall(r"\d+", run)
    ]


def outstanding(project: Project, record: Record) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those still open, and those of its own family that were closed without merging."""
    family = record.children or record.after
    body = record.approval.body if record.approval else ""
    others = [] if record.children else [*named_in(body), *project.forge.blocked_by(record.issue)]
    standings = {
        number: _standing(project, number, must_merge=number in family)
        for number in sorted({*family, *others} - {record.issue})
    }
    return (
        tuple(number for number, standing in standings.items() if standing == "open"),
        tuple(number for number, standing in standings.items() if standing == "abandoned"),
    )


def _standing(project: Project, number: int, *, must_merge: bool) -> _Standing:
    try:
        if project.forge.issue(number).state == "open":
            return "open"
    except MiyabiError as error:
        if error.code is not Code.ISSUE_NOT_FOUND:
            raise
        return "abandoned" if must_merge else _pull_standing(project, number)
    if not must_merge:
        return "resolved"
    pull = project.forge.find_pull_request(branch_name(number))
    return "resolved" if pull and pull.state == "merged" else "abandoned"


def _pull_standing(project: Project, number: int) -> _Standing:
    try:
        return "open" if project.forge.pull_request(number).state == "open" else "resolved"
    except MiyabiError as error:
        if error.code is not Code.PULL_REQUEST_NOT_FOUND:
            raise
        return "resolved"  # Nothing has that number, so there is nothing to wait for.
