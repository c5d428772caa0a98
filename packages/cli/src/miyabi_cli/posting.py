"""Create an issue or a comment in the user's name, once, although the forge's reply may be lost."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from miyabi_cli.command import Done
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable
from miyabi_github import Comment, Issue, ListLag, write_once
from miyabi_github.labels import canonical

T = TypeVar("T", Issue, Comment)
_CLOCK_SKEW = timedelta(minutes=1)


class Commented(Plannable):
    """`id` is the comment's; 0 in a dry run."""

    number: int
    id: int


def title_of(typed: str) -> str:
    if title := " ".join(typed.split()):
        return title
    raise MiyabiError(Code.INVALID_FLAG_VALUE, "The title is empty", param="--title")


def labels_of(typed: Iterable[str]) -> list[str]:
    return [canonical(label.strip()) for label in typed if label.strip()]


def create_issue(session: Session, title: str, body: str, labels: Sequence[str]) -> Issue:
    forge = session.forge
    return _once(
        session,
        lambda: forge.create_issue(title, body, labels),
        lambda: (issue for issue in islice(forge.issues("all"), 50) if issue.title == title),
        body,
        "Look for it with `miyabi issue list` before you create it again.",
    )


def comment_on(session: Session, number: int, body: str) -> Done:
    if not body.strip():
        raise MiyabiError(Code.INVALID_FLAG_VALUE, "The comment is empty", param="--body")
    forge = session.forge
    known = {comment.id for comment in forge.comments(number)}
    made = _once(
        session,
        lambda: forge.create_comment(number, body),
        lambda: (comment for comment in forge.comments(number) if comment.id not in known),
        body,
        f"Look for it on #{number} before you post it again.",
    )
    return Done(Commented(number=number, id=made.id), f"Commented on #{number}")


def _once(
    session: Session, write: Callable[[], T], listed: Callable[[], Iterable[T]], body: str, suggestion: str
) -> T:
    forge, host = session.forge, session.host
    earliest = host.clock.now() - _CLOCK_SKEW

    def find() -> T | None:
        ours = (one for one in listed() if one.created_at >= earliest and one.author == forge.viewer())
        return next((one for one in ours if one.body.strip() == body.strip()), None)

    lag = ListLag(forge.settle_seconds, host.clock, host.cancel, session.emit)
    return write_once(write, find, lag, suggestion=suggestion)
