"""`Forge` on github.com and GitHub Enterprise."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote

from miyabi_contract import Code, Event
from miyabi_github import stand_ins
from miyabi_github.forge import Selection
from miyabi_github.hosted import attachments, github_checks, github_merging, github_reviews, graphql, wire
from miyabi_github.hosted.access import ALLOW_ACTIONS, GitHubAccess
from miyabi_github.hosted.rest import Params, Rest, newest_for
from miyabi_github.hosted.wire import Json
from miyabi_github.http.replies import Reply
from miyabi_github.http.transport import Transport
from miyabi_github.labels import canonical
from miyabi_github.limits import LOG_TAIL, TITLE_LIMIT, check_text, clip
from miyabi_github.missing import no_pull_request
from miyabi_github.models import (
    Changes,
    Check,
    Comment,
    Edit,
    ForgeKind,
    Issue,
    LabelEvent,
    Overview,
    PullRequest,
    QueueEntry,
    Review,
    ReviewComment,
    User,
)

_PAGE = 100
# Marks a draft where the plan has none, or the token may not make one of a ready pull request.
_DRAFT = "[Draft] "
_NO_DRAFTS = "draft.* not supported"
_LOG_NOISE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*m", re.MULTILINE)


class GitHub:
    kind: ForgeKind = "github"
    settle_seconds: float = 10

    def __init__(self, transport: Transport, owner: str, name: str) -> None:
        self._http = transport
        self._viewer: User | None = None
        self._rest = rest = Rest(transport, owner, name, _pages, self.viewer, self.settle_seconds)
        self.repository, self.create_repository = rest.repository, rest.create_repository
        self.remote, self.access = rest.remote, GitHubAccess(rest)
        self.issue, self.close_issue, self.ensure_labels = rest.issue, rest.close_issue, rest.ensure_labels
        self.create_comment, self.edit_comment = rest.create_comment, rest.edit_comment
        self.head_ref, self.set_status = rest.head_ref, rest.set_status
        self.close_pull_request = rest.close_pull_request

    def viewer(self) -> User:
        if self._viewer is None:
            reply = self._http.get("/user")
            if reply.status == 403 and reply.says("not accessible by integration"):
                self._viewer = User(login=graphql.installation_login(self._rest), bot=True)
            else:
                self._viewer = wire.user(self._rest.check(reply).json)
        return self._viewer

    def can_write(self, login: str) -> bool:
        viewer = self.viewer()
        if login.casefold() == viewer.login.casefold():
            # GitHub does not report what an app's token may do; a write finds out.
            return viewer.bot or bool(self._rest.facts().get("permissions", {}).get("push"))
        return self._rest.permitted(login, self._is_writer)

    def overview(self) -> Overview:
        return graphql.overview(self._rest)

    def issues(self, state: Selection = "open", label: str | None = None) -> Iterator[Issue]:
        return self._rest.issues(state, label, {})

    def recent_issues(self, limit: int) -> Iterator[Issue]:
        return self._rest.listed({"state": "all"}, limit)

    def create_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        check_text(title=title, body=body, labels=labels)
        return self._rest.create_issue(title, body, labels, self._spelled(labels))

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        check_text(title=title, body=body or "")
        return self._rest.edit_issue(number, title, body)

    def edits(self, number: int, since: datetime) -> list[Edit]:
        return [
            edit
            for edit in graphql.edits(self._rest, number)
            if edit.edited_at >= since.replace(microsecond=0)
        ]

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        check_text(labels=labels)
        body = {"labels": self._spelled(labels)}
        if labels and (reply := self._rest.write("POST", f"/issues/{number}/labels", body, issue=number)):
            self._rest.spellings.learn(reply.json)

    def remove_label(self, number: int, label: str) -> None:
        for found in self._rest.spellings.find([label])[label]:
            path = f"{self._rest.path}/issues/{number}/labels/{quote(found['name'], safe='')}"
            if (reply := self._http.write("DELETE", path)) and reply.status != 404:
                self._rest.check(reply)

    def label_events(self, number: int) -> list[LabelEvent]:
        return [
            LabelEvent(
                id=raw["id"],
                label=canonical(raw["label"]["name"]),
                added=raw["event"] == "labeled",
                actor=wire.user(raw["actor"]),
                created_at=raw["created_at"],
            )
            for raw in self._rest.items(f"/issues/{number}/events")
            if raw["event"] in ("labeled", "unlabeled")
        ]

    def comments(self, number: int) -> list[Comment]:
        return [wire.comment(raw) for raw in self._rest.items(f"/issues/{number}/comments")]

    def recent_comments(self, since: datetime) -> list[tuple[int, Comment]]:
        # An address that stays the same for an hour can be answered with 304.
        return self._rest.recent_comments(since, since.replace(minute=0, second=0))

    def changes(self, since: datetime | None) -> Changes:
        # With `since` in the address there would be no 304.
        at, listed = self._rest.listing({"sort": "updated"})
        recent = takewhile(lambda raw: since and datetime.fromisoformat(raw["updated_at"]) >= since, listed)
        return Changes(at=at, numbers=frozenset(raw["number"] for raw in recent))

    def acknowledge(self, comment: Comment) -> None:
        self._rest.acknowledge(f"/{'issues' if comment.thread is None else 'pulls'}/comments/{comment.id}")

    def attachment(self, url: str) -> bytes | None:
        return attachments.on_github(self._rest, url)

    def blocked_by(self, number: int) -> list[int]:
        blockers = self._rest.items(f"/issues/{number}/dependencies/blocked_by", optional=True)
        return [raw["number"] for raw in blockers if raw["repository_url"] == self._rest.facts()["url"]]

    def add_sub_issue(self, parent: int, child: int) -> None:
        rest = self._rest
        if child and child not in rest.ids:
            self.issue(child)
        reply = self._http.write(
            "POST", f"{rest.path}/issues/{parent}/sub_issues", {"sub_issue_id": rest.ids.get(child, 0)}
        )
        # 404: a server without sub-issues. 422: linked already, or the parent can take no more.
        if reply and reply.status not in (404, 422):
            rest.check(reply)

    def pull_requests(self, state: Selection = "open") -> Iterator[PullRequest]:
        return map(_pull, self._rest.items("/pulls", {"state": state}))

    def pull_request(self, number: int) -> PullRequest:
        return _pull(self._rest.pull(number))

    def find_pull_request(self, branch: str) -> PullRequest | None:
        return newest_for(map(_pull, self._from(branch, "all")), branch)

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        check_text(body=body)

        def send(title: str, draft: bool) -> Reply | None:
            request = {
                "head": branch,
                "base": base,
                "title": clip(title, TITLE_LIMIT),
                "body": body,
                "draft": draft,
            }
            path = f"{self._rest.path}/pulls"
            return self._http.write(
                "POST", path, request, landed=lambda: next(self._from(branch, "open"), None)
            )

        reply = send(title, draft)
        if draft and reply and reply.status == 422 and reply.says(_NO_DRAFTS):
            reply = send(_DRAFT + title, False)
        if reply is None:
            return stand_ins.pull_request(
                title, body, draft, self._http.clock.now(), branch=branch, base=base
            )
        if reply.status == 422 and reply.says("already exists"):
            raise reply.error(Code.CONFLICT, f"{branch} already has an open pull request")
        if reply.status == 403 and reply.says("Actions is not permitted"):
            raise reply.error(suggestion=ALLOW_ACTIONS)
        return _pull(self._rest.check(reply).json)

    def update_pull_request(self, number: int, *, title: str, body: str, draft: bool) -> PullRequest:
        check_text(body=body)
        raw = self._patch(number, {"title": clip(title, TITLE_LIMIT), "body": body})
        dry_run = raw is None
        if raw is None:
            raw = self._rest.pull(number) if number else {"draft": draft}
        if bool(raw.get("draft")) != draft and (
            refused := graphql.set_draft(self._rest, raw["node_id"], draft)
        ):
            if not refused.says(f"{_NO_DRAFTS}|{graphql.FORBIDDEN}"):
                raise graphql.refusal(refused)
            if draft:
                raw = self._patch(number, {"title": clip(_DRAFT + title, TITLE_LIMIT)}) or raw
            else:
                message = (
                    f'The token may not mark pull request #{number} as ready: press "Ready for review" on it'
                )
                self._http.emit(Event(event="pr", level="warning", message=message))
                draft = True
        if dry_run:
            return stand_ins.pull_request(title, body, draft, self._http.clock.now(), number=number)
        return _pull(raw).but(draft=draft)

    def merge_hold(self, pull: PullRequest) -> str | None:
        return github_merging.merge_hold(self._rest, self.viewer(), pull)

    def merge(self, number: int, head: str) -> str:
        return github_merging.merge(self._rest, number, head)

    def queue_entry(self, number: int) -> QueueEntry | None:
        return github_merging.queue_entry(self._rest, number)

    def reviews(self, number: int) -> list[Review]:
        return github_reviews.reviews(self._rest, number)

    def thread_comments(self, number: int) -> list[Comment]:
        return github_reviews.thread_comments(self._rest, number)

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        if to.thread is None:
            return self.create_comment(number, body)
        return github_reviews.reply(self._rest, self.viewer(), number, to, body)

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        github_reviews.put_review(self._rest, self.viewer(), number, commit, body, comments)

    def checks(self, commit: str) -> list[Check]:
        return github_checks.checks(self._rest, commit).found

    def enabled_workflows(self) -> set[str] | None:
        listed = self._rest.readable("/actions/workflows", key="workflows", optional=True)
        return None if listed is None else wire.enabled_workflows(listed)

    def check_log(self, check: Check) -> str:
        log = check.job and self._http.tail(f"{self._rest.path}/actions/jobs/{check.job}/logs", 4 * LOG_TAIL)
        return _LOG_NOISE.sub("", log)[-LOG_TAIL:] if log else check.description

    def _is_writer(self, login: str) -> bool:
        reply = self._http.get(f"{self._rest.path}/collaborators/{quote(login, safe='')}/permission")
        return reply.status != 404 and self._rest.check(reply).json["permission"] in ("admin", "write")

    def _spelled(self, labels: Sequence[str]) -> list[str]:
        """GitHub itself creates those that are missing, which saves a write for each."""
        found = self._rest.spellings.find(labels)
        return [found[name][0]["name"] if found[name] else name for name in found]

    def _from(self, branch: str, state: Selection) -> Iterator[Json]:
        return self._rest.items("/pulls", {"head": f"{self.repository().owner}:{branch}", "state": state})

    def _patch(self, number: int, changes: Json) -> Json | None:
        reply = self._http.write("PATCH", f"{self._rest.path}/pulls/{number}", changes)
        return self._rest.check(reply, no_pull_request(number)).json if reply else None


def _pages(http: Transport, path: str, params: Params) -> Iterator[Reply]:
    url: str | None = path
    query: Params | None = {**params, "per_page": _PAGE}
    while url:
        reply = http.get(url, query)
        # An ETag covers the body alone: a full last page may be unchanged and yet have gained a successor.
        if reply.cached and not reply.next_page and isinstance(reply.json, list) and len(reply.json) == _PAGE:
            reply = http.get(url, query, fresh=True)
        yield reply
        url, query = reply.next_page, None


def _pull(raw: Json) -> PullRequest:
    return wire.pull_request(raw, _DRAFT)
