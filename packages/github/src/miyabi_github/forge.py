"""The seam between Miyabi and wherever issues live."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, Protocol

from miyabi_github.models import (
    Changes,
    Check,
    Comment,
    Edit,
    ForgeKind,
    Issue,
    Label,
    LabelEvent,
    Overview,
    PullRequest,
    QueueEntry,
    Repository,
    Review,
    ReviewComment,
    User,
)
from miyabi_process import GitRemote as GitRemote

Selection = Literal["open", "closed", "all"]


class Forge(Protocol):
    """Issues and pull requests of one repository. Safe to share between threads.

    Failures are `MiyabiError`. A write is sent once: if it may or may not have happened, the code is
    `OUTCOME_UNKNOWN` and the caller reads back before writing again, as `write_once` does.
    During a dry run a write is only
    noted, and one that creates something returns a stand-in numbered 0. Labels go in and come out under
    their canonical names; the forge maps them to the repository's own spelling and creates missing ones.
    """

    @property
    def kind(self) -> ForgeKind: ...

    @property
    def settle_seconds(self) -> float:
        """How long a write may be missing from lists. Until then, absence means unknown."""

    def repository(self) -> Repository:
        """Read once and remembered."""

    def create_repository(self, *, private: bool) -> Repository:
        """Create it empty, or raise `CONFLICT` if it exists."""

    def remote(self) -> GitRemote: ...

    def viewer(self) -> User:
        """Whose token this is. Read once and remembered."""

    def can_write(self, login: str) -> bool:
        """From the forge's permissions; for the viewer, whether this token may push."""

    def overview(self) -> Overview: ...

    def issues(self, state: Selection = "open", label: str | None = None) -> Iterator[Issue]:
        """Newest first, a page at a time, without pull requests."""

    def recent_issues(self, limit: int) -> Iterator[Issue]:
        """The newest `limit`, open and closed. Fewer on GitHub, whose pages spend it on pull requests too."""

    def changes(self, since: datetime | None) -> Changes | None:
        """What was updated at or after `since`; nothing without one. None if the forge cannot tell.

        A comment, a label, a review or an edit is an update. A push or a commit's CI need not be.
        """

    def issue(self, number: int) -> Issue:
        """Or `ISSUE_NOT_FOUND`, which a pull request's number also is."""

    def create_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue: ...

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        """Or `ISSUE_NOT_FOUND`. What is None stays as it is."""

    def close_issue(self, number: int) -> None: ...

    def edits(self, number: int, since: datetime) -> list[Edit]:
        """Changes to the title or body at or after `since`."""

    def ensure_labels(self, labels: Sequence[Label]) -> list[str]:
        """Create those that the repository lacks in any spelling, and return their names."""

    def add_labels(self, number: int, labels: Sequence[str]) -> None: ...

    def remove_label(self, number: int, label: str) -> None:
        """A label that is not there is no error."""

    def label_events(self, number: int) -> list[LabelEvent]:
        """Oldest first."""

    def comments(self, number: int) -> list[Comment]:
        """Of an issue or a pull request's conversation, oldest first."""

    def recent_comments(self, since: datetime) -> list[tuple[int, Comment]]:
        """Conversation comments updated at or after `since`, each with its issue or pull request; oldest first."""

    def create_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, comment: int, body: str) -> bool:
        """False if the comment has been deleted."""

    def acknowledge(self, comment: Comment) -> None:
        """React with "eyes". Repeating it changes nothing, and a deleted comment is no error."""

    def attachment(self, url: str) -> bytes | None:
        """An image of at most 10 MB that was uploaded to this forge. Any other address is not requested."""

    def blocked_by(self, number: int) -> list[int]:
        """The forge's own dependencies within this repository; empty where it has none."""

    def add_sub_issue(self, parent: int, child: int) -> None:
        """Link the two where the forge can. Repeating it changes nothing."""

    def pull_requests(self, state: Selection = "open") -> Iterator[PullRequest]:
        """Newest first."""

    def pull_request(self, number: int) -> PullRequest:
        """Or `PULL_REQUEST_NOT_FOUND`."""

    def head_ref(self, pull: PullRequest) -> str:
        """The ref of the remote that holds a pull request's commits, a fork's included."""

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """The open pull request from this repository's `branch`, else its newest closed or merged one."""

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        """Or `CONFLICT` if the branch has an open one."""

    def update_pull_request(self, number: int, *, title: str, body: str, draft: bool) -> PullRequest: ...

    def close_pull_request(self, number: int) -> None:
        """Without merging. One that is not open is left as it is."""

    def merge_hold(self, pull: PullRequest) -> str | None:
        """Why the base's rules would not let an ordinary writer merge now, whatever this token may bypass.

        The clause fits after "is not merged: ". None means go.
        """

    def merge(self, number: int, head: str) -> str:
        """Merge exactly `head` and return the merge commit, or raise `CONFLICT`. Empty if it joined a queue."""

    def queue_entry(self, number: int) -> QueueEntry | None:
        """None unless the pull request is in a merge queue."""

    def reviews(self, number: int) -> list[Review]:
        """Submitted and not dismissed, oldest first."""

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        """Make the viewer's marked review and comments say this, writing only what differs.

        It neither approves nor requests changes. Each comment's line is in the diff, as numbered in `commit`.
        """

    def thread_comments(self, number: int) -> list[Comment]:
        """A pull request's comments on lines, oldest first. An id may equal that of a conversation comment."""

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        """In the thread of `to`, or in the conversation if that is where `to` is."""

    def checks(self, commit: str) -> list[Check]:
        """The latest state of every status and check run. A workflow's run with jobs still to come is pending."""

    def enabled_workflows(self) -> set[str] | None:
        """The paths of the workflows that nobody has switched off. None if the token is not told."""

    def check_log(self, check: Check) -> str:
        """The end of a job's log, or the check's description where there is none."""

    def set_status(self, commit: str, check: Check) -> None: ...
