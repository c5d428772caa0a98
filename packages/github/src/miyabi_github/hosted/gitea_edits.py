"""When an issue's body was edited on Gitea, whose API does not say."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from miyabi_contract import Event, MiyabiError, iso
from miyabi_github.hosted.rest import Rest
from miyabi_github.labels import TRIGGER
from miyabi_github.models import Edit, Issue

_WHEN = re.compile(r'<relative-time [^>]*datetime="([^"]+)"')


def body_edits(rest: Rest, number: int, since: datetime, can_write: Callable[[str], bool]) -> list[Edit]:
    """Errs towards an edit, since one that is missed would let unapproved text through."""
    issue = rest.issue(number)
    seen_at, changed = watch(rest, issue)
    if issue.updated_at < since:
        return []
    times = _history(rest, issue)
    if times is None:
        # Without the history, only a body that we saw in time is known to be the one that was there.
        times = [seen_at] if changed or seen_at > since else []
        if times and not changed and not can_write(issue.author.login):
            message = (
                f"The issue has had activity since its approval, and Gitea does not say whether "
                f"{issue.author.login} edited its text. Read it, then approve it again: `miyabi run {number}`, or "
                f"remove and add {TRIGGER}."
            )
            rest.http.emit(Event(event="approval", level="warning", issue=number, message=message))
    return [Edit(editor=None, edited_at=time) for time in times if time >= since]


def watch(rest: Rest, issue: Issue) -> tuple[datetime, bool]:
    """The earliest time at which the issue is known to have had this body, and whether we saw it with another."""
    memo, digest = f"body of {issue.url}", hashlib.sha256(issue.body.encode()).hexdigest()
    known = rest.http.recall(memo)
    if not known or known["digest"] != digest:
        known = {"digest": digest, "at": iso(issue.updated_at), "changed": bool(known)}
        rest.http.remember(memo, known)
    return datetime.fromisoformat(known["at"]), known["changed"]


def _history(rest: Rest, issue: Issue) -> list[datetime] | None:
    """From the list behind the web page's "edited" menu, which takes no token and so serves public repositories."""
    if rest.facts()["private"]:
        return None
    url = f"{rest.http.site}/{rest.owner}/{rest.name}/issues/{issue.number}/content-history/list"
    with suppress(MiyabiError, LookupError, TypeError, ValueError):
        entries = rest.http.get(url).json["results"] or ()
        # An entry names its editor before the time; the oldest entry is the text as it was filed.
        return sorted(datetime.fromisoformat(_WHEN.findall(entry["name"])[-1]) for entry in entries)[1:]
    return None
