"""What a forge holds, in one shape whichever forge it is."""

from typing import Literal

from miyabi_contract import Model, Timestamp, omitted

ForgeKind = Literal["github", "gitea", "local"]
CheckState = Literal["pending", "success", "failure"]
ReviewState = Literal["approved", "changes_requested", "commented"]


class Repository(Model):
    owner: str
    name: str
    url: str
    default_branch: str
    private: bool


class User(Model):
    login: str
    bot: bool = False

    @property
    def is_actions_token(self) -> bool:
        """What it does starts no workflow unattended."""
        return self.login == "github-actions[bot]"


class Label(Model):
    name: str
    color: str = "ededed"
    description: str = ""


class Issue(Model):
    """`labels` are canonical names (see `labels.canonical`). Number 0 is a dry run's stand-in."""

    number: int
    title: str
    body: str
    state: Literal["open", "closed"]
    labels: tuple[str, ...]
    author: User
    url: str
    created_at: Timestamp
    updated_at: Timestamp
    closed_at: Timestamp | None = None


class Comment(Model):
    """One on a line of a pull request has a `path`, and as `thread` the id of its thread's first comment."""

    id: int
    body: str
    author: User
    created_at: Timestamp
    updated_at: Timestamp
    thread: int | None = omitted()
    path: str | None = omitted()
    line: int | None = omitted()


class LabelEvent(Model):
    """Ids grow with time within an issue."""

    id: int
    label: str
    added: bool
    actor: User
    created_at: Timestamp


class Edit(Model):
    """A change to an issue's title or body. `editor` is None where the forge does not say who."""

    editor: User | None
    edited_at: Timestamp


class PullRequest(Model):
    """`mergeable` is None while unknown, and False only for a conflict. Number 0 is a dry run's stand-in."""

    number: int
    title: str
    body: str
    url: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    branch: str
    head: str
    base: str
    from_fork: bool = False
    mergeable: bool | None = None
    merge_commit: str | None = None
    author: User
    created_at: Timestamp
    updated_at: Timestamp | None = None


class ReviewComment(Model):
    """`id` is that of the same comment among the pull request's thread comments."""

    path: str
    line: int | None
    body: str
    id: int | None = omitted()


class Review(Model):
    id: int
    author: User
    state: ReviewState
    body: str
    comments: tuple[ReviewComment, ...] = ()


class Check(Model):
    """A commit status or a check run. `job` names a log that `Forge.check_log` can fetch.

    `source` is the path of its workflow, or else the app that made it. One that was `skipped` is a `success` that
    says nothing about the commit.
    """

    name: str
    state: CheckState
    description: str = ""
    url: str = ""
    job: int | None = None
    source: str | None = omitted()
    skipped: bool | None = omitted()


class QueueEntry(Model):
    """A place in a merge queue. The `required` checks must pass on `commit`, which the queue builds on `base`.

    Both are None until it has been built, and change when an entry ahead of it leaves.
    """

    base: str | None
    commit: str | None
    required: tuple[str, ...]


class Changes(Model):
    """Issues and pull requests that were updated. `at` is when the list was made, by the forge's clock."""

    at: Timestamp
    numbers: frozenset[int]


class PullSummary(Model):
    number: int
    title: str
    url: str
    created_at: Timestamp
    draft: bool = False
    branch: str = ""
    from_fork: bool = False


class Overview(Model):
    """Exact counts of open issues, pull requests left out. An issue with two states counts under each."""

    repository: Repository
    open_issues: int
    by_state: dict[str, int]
    untracked: int
    pull_requests: tuple[PullSummary, ...]
