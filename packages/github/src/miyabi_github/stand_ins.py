"""What a dry run returns in place of the things that it did not create."""

from collections.abc import Sequence
from datetime import datetime

from miyabi_github.labels import canonical
from miyabi_github.models import Comment, Issue, PullRequest, User

_NOBODY = User.model_construct(login="")


def issue(title: str, body: str, labels: Sequence[str], now: datetime) -> Issue:
    return Issue(
        number=0,
        title=title,
        body=body,
        state="open",
        labels=tuple(dict.fromkeys(map(canonical, labels))),
        author=_NOBODY,
        url="",
        created_at=now,
        updated_at=now,
    )


def comment(body: str, now: datetime) -> Comment:
    return Comment(id=0, body=body, author=_NOBODY, created_at=now, updated_at=now)


def edited(old: Issue, title: str | None, body: str | None) -> Issue:
    return old.but(title=old.title if title is None else title, body=old.body if body is None else body)


def reply(to: Comment, body: str, now: datetime) -> Comment:
    return comment(body, now).but(thread=to.thread, path=to.path, line=to.line)


def pull_request(
    title: str, body: str, draft: bool, now: datetime, *, number: int = 0, branch: str = "", base: str = ""
) -> PullRequest:
    return PullRequest(
        number=number,
        title=title,
        body=body,
        url="",
        state="open",
        draft=draft,
        branch=branch,
        head="",
        base=base,
        author=_NOBODY,
        created_at=now,
        updated_at=now,
    )
