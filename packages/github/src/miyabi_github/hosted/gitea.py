"""`Forge` on Gitea, which answers many GitHub-shaped requests with success while doing something else."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count, islice
from urllib.parse import quote

from miyabi_contract import Code, MiyabiError, iso
from miyabi_github import stand_ins
from miyabi_github.forge import Selection
from miyabi_github.hosted import (
    attachments,
    gitea_counts,
    gitea_edits,
    gitea_merging,
    gitea_reviews,
    holds,
    wire,
)
from miyabi_github.hosted.access import GiteaAccess
from miyabi_github.hosted.gitea_comments import RecentComments
from miyabi_github.hosted.rest import Params, Rest, newest_for
from miyabi_github.hosted.wire import Json
from miyabi_github.http.replies import Reply
from miyabi_github.http.transport import Transport
from miyabi_github.labels import canonical
from miyabi_github.limits import check_text, clip
from miyabi_github.missing import no_issue, no_pull_request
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

_PAGE = 50
_WRITERS = ("owner", "admin", "write")
_TITLE_LIMIT = 255
_DRAFT = "WIP: "
_DRAFT_MARK = re.compile(r"(?:WIP:|\[WIP])\s*", re.IGNORECASE)
# After a push, Gitea takes a few seconds to test the merge, and meanwhile answers as for a conflict.
_RETRY_PAUSES = (0.25, 0.5, 0.75, 1, 1, 1.5)


class Gitea:
    kind: ForgeKind = "gitea"
    settle_seconds: float = 2

    def __init__(self, transport: Transport, owner: str, name: str) -> None:
        self._http = transport
        self._viewer: User | None = None
        self._conflicts: set[tuple[str, str]] = set()
        self._rest = rest = Rest(transport, owner, name, _pages, self.viewer, self.settle_seconds)
        self.repository, self.create_repository = rest.repository, rest.create_repository
        self.remote, self.access = rest.remote, GiteaAccess(rest)
        self.close_issue, self.ensure_labels = rest.close_issue, rest.ensure_labels
        self.edit_comment, self.close_pull_request = rest.edit_comment, rest.close_pull_request
        self.recent_comments = RecentComments(rest)
        self.head_ref, self.set_status = rest.head_ref, rest.set_status

    def viewer(self) -> User:
        self._viewer = self._viewer or wire.user(self._rest.check(self._http.get("/user")).json)
        return self._viewer

    def can_write(self, login: str) -> bool:
        if login.casefold() == self.viewer().login.casefold():
            return bool(self._rest.facts()["permissions"]["push"])
        return self._rest.permitted(login, self._is_writer)

    def overview(self) -> Overview:
        return gitea_counts.overview(self._rest, self.pull_requests())

    def issues(self, state: Selection = "open", label: str | None = None) -> Iterator[Issue]:
        return map(self._watched, self._rest.issues(state, label, {"type": "issues"}))

    def recent_issues(self, limit: int) -> Iterator[Issue]:
        return islice(self.issues("all"), limit)

    def issue(self, number: int) -> Issue:
        return self._watched(self._rest.issue(number))

    def create_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        check_text(title=title, body=body, labels=labels, title_limit=_TITLE_LIMIT)
        # As on GitHub, a reader may file an issue and its labels are dropped.
        ids = self._label_ids(labels) if labels and self.can_write(self.viewer().login) else []
        return self._rest.create_issue(title, body, labels, ids)

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        check_text(title=title, body=body or "", title_limit=_TITLE_LIMIT)
        return self._rest.edit_issue(number, title, body)

    def edits(self, number: int, since: datetime) -> list[Edit]:
        since = since.replace(microsecond=0)
        renames = [
            Edit(editor=wire.user(raw["user"]), edited_at=raw["created_at"])
            for raw in self._timeline(number)
            if raw["type"] == "change_title"
        ]
        found = [*renames, *gitea_edits.body_edits(self._rest, number, since, self.can_write)]
        return sorted((edit for edit in found if edit.edited_at >= since), key=lambda edit: edit.edited_at)

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        check_text(labels=labels)
        if labels:
            self._rest.write(
                "POST", f"/issues/{number}/labels", {"labels": self._label_ids(labels)}, issue=number
            )

    def remove_label(self, number: int, label: str) -> None:
        for found in self._rest.spellings.find([label])[label]:
            reply = self._http.write("DELETE", f"{self._rest.path}/issues/{number}/labels/{found['id']}")
            if reply and reply.status != 422:  # The label itself has been deleted.
                self._rest.check(reply, no_issue(number))

    def label_events(self, number: int) -> list[LabelEvent]:
        return [
            LabelEvent(
                id=raw["id"],
                label=canonical(raw["label"]["name"]),
                added=raw["body"] == "1",
                actor=wire.user(raw["user"]),
                created_at=raw["created_at"],
            )
            for raw in self._timeline(number)
            if raw["type"] == "label" and raw["label"]
        ]

    def comments(self, number: int) -> list[Comment]:
        # This list ignores paging and comes whole.
        reply = self._rest.check(
            self._http.get(f"{self._rest.path}/issues/{number}/comments"), no_issue(number)
        )
        return sorted(map(wire.comment, reply.json or ()), key=lambda comment: comment.id)

    def changes(self, since: datetime | None) -> Changes:
        at, listed = self._rest.listing({"since": iso(since or self._http.clock.now())})
        return Changes(at=at, numbers=frozenset(raw["number"] for raw in listed) if since else frozenset())

    def acknowledge(self, comment: Comment) -> None:
        self._rest.acknowledge(f"/issues/comments/{comment.id}")

    def attachment(self, url: str) -> bytes | None:
        return attachments.on_gitea(self._rest, url)

    def create_comment(self, number: int, body: str) -> Comment:
        try:
            return self._rest.create_comment(number, body)
        except MiyabiError as error:
            # Gitea answers 500 for an issue that does not exist.
            if error.http and error.http.status_code == 500:
                with suppress(MiyabiError):
                    if self._http.get(f"{self._rest.path}/issues/{number}").status == 404:
                        error = no_issue(number, error.http)
            raise error from None

    def blocked_by(self, number: int) -> list[int]:
        blockers = self._rest.items(f"/issues/{number}/dependencies", optional=True)
        return [
            raw["number"]
            for raw in blockers
            if (raw["repository"] or {}).get("id") == self._rest.facts()["id"]
        ]

    def add_sub_issue(self, parent: int, child: int) -> None:
        """Gitea has none. A dependency would not do: it keeps the parent from being closed."""

    def pull_requests(self, state: Selection = "open") -> Iterator[PullRequest]:
        # The list is a 404 until a repository has its first commit.
        return map(_pull, self._rest.items("/pulls", {"state": state}, optional=True))

    def pull_request(self, number: int) -> PullRequest:
        for pause in (*_RETRY_PAUSES, 0):
            raw = self._rest.pull(number)
            pull, pair = _pull(raw), (raw["head"]["sha"], raw["base"]["sha"])
            if pull.mergeable or pull.draft or pull.state != "open":
                return pull
            if pair in self._conflicts:
                break
            self._http.clock.sleep(pause, self._http.cancel)
        self._conflicts.add(pair)
        return pull.but(mergeable=False)

    def find_pull_request(self, branch: str) -> PullRequest | None:
        if found := newest_for(self.pull_requests(), branch):
            return found
        # This lookup gives any one of the branch's pull requests, but saves listing them all when there is none.
        ends = "/".join(quote(name, safe="") for name in (self.repository().default_branch, branch))
        reply = self._http.get(f"{self._rest.path}/pulls/{ends}")
        if reply.status == 404:
            # One into another base can only be found by listing, which is kept to the latest.
            latest = self._rest.items("/pulls", {"state": "closed", "sort": "recentupdate"}, optional=True)
            return newest_for(map(_pull, islice(latest, _PAGE)), branch)
        self._rest.check(reply)
        return next((pull for pull in self.pull_requests("all") if newest_for([pull], branch)), None)

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        check_text(body=body)
        request = {"head": branch, "base": base, "title": _titled(title, draft), "body": body}
        reply = self._post_when_ready("/pulls", request, lambda reply: reply.status == 404)
        if reply is None:
            return stand_ins.pull_request(
                title, body, draft, self._http.clock.now(), branch=branch, base=base
            )
        return _pull(self._rest.check(reply).json)

    def update_pull_request(self, number: int, *, title: str, body: str, draft: bool) -> PullRequest:
        check_text(body=body)
        reply = self._http.write(
            "PATCH", f"{self._rest.path}/pulls/{number}", {"title": _titled(title, draft), "body": body}
        )
        if reply is None:
            return stand_ins.pull_request(title, body, draft, self._http.clock.now(), number=number)
        return _pull(self._rest.check(reply, no_pull_request(number)).json)

    def merge_hold(self, pull: PullRequest) -> str | None:
        return gitea_merging.merge_hold(self._rest, pull, self.checks)

    def merge(self, number: int, head: str) -> str:
        request = {"Do": gitea_merging.style(self._rest) or "merge", "head_commit_id": head}
        reply = self._post_when_ready(
            f"/pulls/{number}/merge",
            request,
            lambda reply: reply.status == 405 and reply.says("try again later"),
        )
        if reply is None:
            return ""
        if reply.status == 405 and reply.says("not allowed to merge"):
            raise reply.error(Code.AUTH_INSUFFICIENT_PERMISSIONS)
        if reply.status in (405, 409):
            why = "it conflicts with its base" if reply.says("try again later") else reply.complaint[0]
            raise reply.error(Code.CONFLICT, holds.not_merged(number, why or "it is not open"))
        self._rest.check(reply, no_pull_request(number))
        try:
            return str(self._rest.pull(number)["merge_commit_sha"])
        except MiyabiError as error:
            raise MiyabiError(
                Code.OUTCOME_UNKNOWN, f"Pull request #{number} was merged, but then: {error}"
            ) from error

    def queue_entry(self, number: int) -> QueueEntry | None:
        return None

    def reviews(self, number: int) -> list[Review]:
        return gitea_reviews.reviews(self._rest, number)

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        gitea_reviews.put_review(self._rest, self.viewer(), number, commit, body, comments)

    def thread_comments(self, number: int) -> list[Comment]:
        return gitea_reviews.thread_comments(self._rest, number)

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        if to.thread is None:
            return self.create_comment(number, body)
        return gitea_reviews.reply(self._rest, self.viewer(), number, to, body)

    def checks(self, commit: str) -> list[Check]:
        return [wire.status(raw) for raw in self._rest.items(f"/commits/{commit}/status", key="statuses")]

    def enabled_workflows(self) -> set[str] | None:
        if not self._rest.settings().get("has_actions"):
            return set()
        # This list comes whole. Servers before 1.24 do not have it.
        reply = self._http.get(f"{self._rest.path}/actions/workflows")
        return wire.enabled_workflows(reply.json["workflows"] or ()) if reply.ok else None

    def check_log(self, check: Check) -> str:
        return check.description

    def _watched(self, issue: Issue) -> Issue:
        if issue.state == "open":
            gitea_edits.watch(self._rest, issue)
        return issue

    def _is_writer(self, login: str) -> bool:
        reply = self._http.get(f"{self._rest.path}/collaborators/{quote(login, safe='')}/permission")
        if reply.status == 403:
            # Only admins may ask about others; those who can be assigned are the writers.
            assignees = self._rest.check(self._http.get(f"{self._rest.path}/assignees")).json
            return login.casefold() in (user["login"].casefold() for user in assignees)
        return reply.status != 404 and self._rest.check(reply).json["permission"] in _WRITERS

    def _label_ids(self, names: Sequence[str]) -> list[int | str]:
        """Read afresh, since a label that has been deleted would be dropped without a word."""
        self._rest.spellings.refresh()
        self.ensure_labels(self._rest.labels_for(names))
        # In a dry run a label that is yet to be created has only its name.
        return [
            found[0]["id"] if found else name for name, found in self._rest.spellings.known(names).items()
        ]

    def _timeline(self, number: int) -> list[Json]:
        """Gitea cuts a page before it drops the events that it does not show, so a short one is not the last."""
        path = f"{self._rest.path}/issues/{number}/timeline"
        events: dict[int, Json] = {}
        for page in count(1):
            reply = self._rest.check(self._http.get(path, {"limit": _PAGE, "page": page}), no_issue(number))
            if not (new := {raw["id"]: raw for raw in reply.json or () if raw["id"] not in events}):
                break
            events |= new
        return [events[key] for key in sorted(events)]

    def _post_when_ready(self, path: str, request: Json, too_early: Callable[[Reply], bool]) -> Reply | None:
        """Repeat a write that was plainly refused because Gitea has not caught up with a push."""
        for pause in _RETRY_PAUSES:
            reply = self._http.write("POST", self._rest.path + path, request)
            if reply is None or not too_early(reply):
                break
            self._http.clock.sleep(pause, self._http.cancel)
        return reply


def _pages(http: Transport, path: str, params: Params) -> Iterator[Reply]:
    """Some lists have no `Link`, some no total, and a server may cap pages below the size asked for."""
    seen = 0
    for page in count(1):
        reply = http.get(path, {**params, "limit": _PAGE, "page": page})
        yield reply
        size = len((reply.json["statuses"] if isinstance(reply.json, dict) else reply.json) or ())
        seen += size
        total = reply.headers.get("x-total-count")
        if not size or not (reply.next_page or (seen < int(total) if total else size == _PAGE)):
            return


def _titled(title: str, draft: bool) -> str:
    bare = title[match.end() :] if (match := _DRAFT_MARK.match(title)) else title
    return clip(_DRAFT + bare if draft else bare, _TITLE_LIMIT)


def _pull(raw: Json) -> PullRequest:
    """Gitea's `mergeable: false` also stands for a draft and for "still checking"."""
    return wire.pull_request({**raw, "mergeable": raw["mergeable"] or None}, _DRAFT)
