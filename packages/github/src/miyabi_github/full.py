"""What forges can do beyond the released `Forge`, and defaults for a forge that implements only that."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Protocol, cast

from miyabi_contract import Code, MiyabiError
from miyabi_github.forge import Forge
from miyabi_github.models import Changes, Comment, Issue, PullRequest, ReviewComment


class FullForge(Forge, Protocol):
    """GitHub, Gitea and the local forge are these. `completed` makes one of any `Forge`."""

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        """Or `ISSUE_NOT_FOUND`. What is None stays as it is."""

    def close_pull_request(self, number: int) -> None:
        """Without merging. One that is not open is left as it is."""

    def merge_hold(self, pull: PullRequest) -> str | None:
        """Why the base's rules would not let an ordinary writer merge now, whatever this token may bypass.

        The clause fits after "is not merged: ". None means go.
        """

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        """Make the viewer's marked review and comments say this, writing only what differs.

        It neither approves nor requests changes. Each comment's line is in the diff, as numbered in `commit`.
        """

    def thread_comments(self, number: int) -> list[Comment]:
        """A pull request's comments on lines, oldest first. An id may equal that of a conversation comment."""

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        """In the thread of `to`, or in the conversation if that is where `to` is."""

    def acknowledge(self, comment: Comment) -> None:
        """React with "eyes". Repeating it changes nothing, and a deleted comment is no error."""

    def recent_comments(self, since: datetime) -> list[tuple[int, Comment]]:
        """Conversation comments updated at or after `since`, each with its issue or pull request; oldest first."""

    def changes(self, since: datetime | None) -> Changes | None:
        """What was updated at or after `since`; nothing without one. None if the forge cannot tell.

        A comment, a label, a review or an edit is an update. A push or a commit's CI need not be.
        """

    def attachment(self, url: str) -> bytes | None:
        """An image of at most 10 MB that was uploaded to this forge. Any other address is not requested."""


def completed(forge: Forge) -> FullForge:
    """The forge itself if it has every method, else a wrapper that supplies the missing ones."""
    whole = all(hasattr(forge, name) for name in vars(_Defaults) if not name.startswith("_"))
    return cast(FullForge, forge if whole else _Completed(forge))


class _Completed:
    def __init__(self, forge: Forge) -> None:
        self._forge, self._defaults = forge, _Defaults(forge)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._forge if hasattr(self._forge, name) else self._defaults, name)


class _Defaults:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        raise self._lacks("edit_issue")

    def close_pull_request(self, number: int) -> None:
        raise self._lacks("close_pull_request")

    def merge_hold(self, pull: PullRequest) -> str | None:
        return None

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        pass

    def thread_comments(self, number: int) -> list[Comment]:
        return []

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        return self._forge.create_comment(number, body)

    def acknowledge(self, comment: Comment) -> None:
        pass

    def recent_comments(self, since: datetime) -> list[tuple[int, Comment]]:
        return []

    def changes(self, since: datetime | None) -> Changes | None:
        return None

    def attachment(self, url: str) -> bytes | None:
        return None

    def _lacks(self, method: str) -> MiyabiError:
        return MiyabiError(
            Code.INVALID_ARGUMENT,
            f"The forge {type(self._forge).__name__} has no method `{method}`",
            suggestion="Add it as `miyabi_github.FullForge` describes, or do this on the forge itself.",
        )
