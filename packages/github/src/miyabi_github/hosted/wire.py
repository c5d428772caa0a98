"""From the JSON of either server to our models."""

from collections.abc import Iterable
from typing import Any

from miyabi_github.labels import canonical
from miyabi_github.models import Check, CheckState, Comment, Issue, PullRequest, Repository, User

Json = dict[str, Any]
_GITEA_ACTIONS = -2
_NO_OPINION = ("neutral", "skipped", "warning")
_STATES: dict[str, CheckState] = {
    **dict.fromkeys(("success", *_NO_OPINION), "success"),
    **dict.fromkeys(("failure", "error", "cancelled", "timed_out", "startup_failure"), "failure"),
}


def user(raw: Json | None) -> User:
    """A deleted account is null, and GraphQL leaves the `[bot]` off a bot's login."""
    raw = raw or {"login": "ghost"}
    login = raw["login"]
    if raw.get("__typename") == "Bot":
        login = login.removesuffix("[bot]") + "[bot]"
    return User(
        login=login,
        bot=login.endswith("[bot]") or raw.get("type") == "Bot" or raw.get("id") == _GITEA_ACTIONS,
    )


def repository(raw: Json) -> Repository:
    return Repository(
        owner=raw["owner"]["login"],
        name=raw["name"],
        url=raw["html_url"],
        default_branch=raw["default_branch"] or "main",
        private=raw["private"],
    )


def issue(raw: Json) -> Issue:
    return Issue(
        number=raw["number"],
        title=raw["title"],
        body=raw.get("body") or "",
        state=raw["state"],
        labels=tuple(dict.fromkeys(canonical(label["name"]) for label in raw["labels"] or ())),
        author=user(raw["user"]),
        url=raw["html_url"],
        created_at=raw["created_at"],
        updated_at=raw["updated_at"],
        closed_at=raw.get("closed_at"),
    )


def comment(raw: Json) -> Comment:
    return Comment.model_validate({**raw, "body": raw.get("body") or "", "author": user(raw["user"])})


def commented_on(raw: Json) -> int:
    """The number of a conversation comment's issue or pull request."""
    return int((raw["issue_url"] or raw["pull_request_url"]).rpartition("/")[2])


def pull_request(raw: Json, draft_prefix: str) -> PullRequest:
    """A title that starts with `draft_prefix` marks a draft where the server has no flag for one."""
    merged, head = bool(raw.get("merged_at")), raw["head"]
    return PullRequest(
        number=raw["number"],
        title=raw["title"].removeprefix(draft_prefix),
        body=raw.get("body") or "",
        url=raw["html_url"],
        state="merged" if merged else raw["state"],
        draft=bool(raw.get("draft")) or raw["title"].startswith(draft_prefix),
        # Once the branch is deleted, Gitea keeps its name only as the label.
        branch=head["label"] if head["ref"].startswith("refs/pull/") else head["ref"],
        head=head["sha"],
        base=raw["base"]["ref"],
        from_fork=(head["repo"] or {}).get("id") != raw["base"]["repo"]["id"],
        mergeable=raw.get("mergeable") if raw["state"] == "open" else None,
        # Before the merge this field holds GitHub's trial merge.
        merge_commit=raw.get("merge_commit_sha") if merged else None,
        author=user(raw["user"]),
        created_at=raw["created_at"],
        updated_at=raw["updated_at"],
    )


def check(name: str, word: str | None, url: str | None) -> Check:
    """`word` is a state or a conclusion. Whatever is not known to be finished is pending, and so never green."""
    state = _STATES.get(word or "", "pending")
    return Check(name=name, state=state, url=url or "", skipped=word in _NO_OPINION or None)


def status(raw: Json) -> Check:
    word, description = raw.get("state") or raw.get("status"), raw["description"] or ""
    # Older Giteas report a skipped job as a success.
    if (word, description) == ("success", "Has been skipped"):
        word = "skipped"
    return check(raw["context"], word, raw["target_url"]).but(description=description)


def enabled_workflows(listed: Iterable[Json]) -> set[str]:
    """One that GitHub switched off for inactivity is still meant to run."""
    return {raw["path"] for raw in listed if raw["state"] in ("active", "disabled_inactivity")}
