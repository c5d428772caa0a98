"""The issues in one state, a page at a time."""

from itertools import islice

from miyabi_github import Forge, Issue
from miyabi_github.labels import STATES, state_of
from miyabi_web.readings import Read
from miyabi_web.site import Values, ViewRequest

_FILTERS = ("open", *(state for state in STATES if state != "done"), "untracked", "closed")
_PAGE = 40
# The shortest page of any forge's list.
_A_REQUEST = 50


def issues(request: ViewRequest) -> Values:
    state, asked = request.query.get("state", ""), request.query.get("page", "")
    state = state if state in _FILTERS else "open"
    page = max(int(asked), 1) if asked.isdecimal() and len(asked) < 6 else 1
    found: list[Issue] = request.read(
        ("issues", state, page), lambda _: _read(request.project.forge, state, page)
    )
    return {"filters": _FILTERS, "state": state, "page": page, "issues": found[:_PAGE], "more": found[_PAGE:]}


def _read(forge: Forge, state: str, page: int) -> Read[list[Issue]]:
    label, seen = f"state:{state}" if state in STATES else None, 0

    def is_wanted(issue: Issue) -> bool:
        nonlocal seen
        seen += 1
        return state != "untracked" or not state_of(issue.labels)

    wanted = filter(is_wanted, forge.issues("closed" if state == "closed" else "open", label))
    found = list(islice(wanted, (page - 1) * _PAGE, page * _PAGE + 1))
    return Read(found, 1 + seen // _A_REQUEST)
