"""One repository's REST API, as far as GitHub and Gitea agree on it."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import chain, groupby, islice
from typing import Any

from miyabi_contract import Code, MiyabiError, iso, plain
from miyabi_github import stand_ins
from miyabi_github.forge import Selection
from miyabi_github.hosted import wire
from miyabi_github.hosted.spellings import Spellings
from miyabi_github.hosted.wire import Json
from miyabi_github.http.replies import Reply, server_time
from miyabi_github.http.transport import Transport
from miyabi_github.labels import LABELS, canonical
from miyabi_github.limits import STATUS_LIMIT, check_text, clip
from miyabi_github.missing import no_issue, no_pull_request
from miyabi_github.models import Check, Comment, Issue, Label, PullRequest, Repository, User
from miyabi_github.once import ListLag, read_back
from miyabi_process import GitRemote

Params = Mapping[str, Any]
Pager = Callable[[Transport, str, Params], Iterator[Reply]]
"""Yields the pages of a list. The first may be an error."""

_GONE = (404, 410)
_CLOCK_SKEW = timedelta(minutes=1)
_PERMISSION_LIFE = timedelta(minutes=1)
# GitHub refuses a status with a character of four bytes, such as an emoji.
_NOT_IN_A_STATUS = re.compile("[\ud800-\udfff\U00010000-\U0010ffff]")


class Rest:
    def __init__(
        self, http: Transport, owner: str, name: str, pager: Pager, viewer: Callable[[], User], lag: float
    ) -> None:
        self.http, self.owner, self.name = http, owner, name
        self._pager, self._viewer, self._lag = pager, viewer, lag
        self._facts: Json | None = None
        self._only_planned = False
        self._permissions: dict[str, tuple[datetime, bool]] = {}
        self._created: set[str] = set()
        self.ids: dict[int, int] = {}
        self.spellings = Spellings(lambda: self.items("/labels"))

    @property
    def path(self) -> str:
        return f"/repos/{self.owner}/{self.name}"

    def facts(self) -> Json:
        if self._facts is None:
            reply = self.http.get(self.path)
            if reply.status == 404:
                raise self.no_repository(reply)
            self._facts = self.check(reply).json
            # After a rename, the new name saves a redirect on every request.
            self.owner, self.name = self._facts["owner"]["login"], self._facts["name"]
        return self._facts

    def settings(self) -> Json:
        """As `facts`, but as they are now."""
        found: Json = self.check(self.http.get(self.path)).json
        return found

    def no_repository(self, reply: Reply) -> MiyabiError:
        message = f"{self.http.site} has no repository {self.owner}/{self.name} that the token may see"
        return reply.error(Code.REPOSITORY_NOT_FOUND, message)

    def check(self, reply: Reply, missing: MiyabiError | None = None) -> Reply:
        """The reply if it is a success. A 404 is `missing` only if the repository itself is there."""
        if reply.ok:
            return reply
        if reply.status in _GONE:
            self.facts()
            if missing:
                missing.http = reply.context
                raise missing
        raise reply.error()

    def write(self, method: str, path: str, body: Any = None, *, issue: int | None = None) -> Reply | None:
        reply = self.http.write(method, self.path + path, body)
        return reply and self.check(reply, no_issue(issue) if issue else None)

    def items(
        self, path: str, params: Params | None = None, *, key: str | None = None, optional: bool = False
    ) -> Iterator[Json]:
        """Every item of a list. An `optional` one is empty on a server that does not have it."""
        if self._only_planned:
            return
        for reply in self._pager(self.http, self.path + path, params or {}):
            if optional and reply.status in _GONE:
                self.facts()
                return
            page = self.check(reply).json
            yield from (page[key] if key else page) or ()

    def readable(
        self, path: str, params: Params | None = None, *, key: str | None = None, optional: bool = False
    ) -> list[Json] | None:
        """Every item of a list, or None if the token may not read it."""
        try:
            return list(self.items(path, params, key=key, optional=optional))
        except MiyabiError as error:
            if error.code is not Code.AUTH_INSUFFICIENT_PERMISSIONS:
                raise
            return None

    def repository(self) -> Repository:
        return wire.repository(self.facts())

    def create_repository(self, *, private: bool) -> Repository:
        exists = MiyabiError(Code.CONFLICT, f"The repository {self.owner}/{self.name} already exists")
        if self.http.writes.dry_run and self.http.get(self.path).ok:
            raise exists
        own = self.owner.casefold() == self._viewer().login.casefold()
        reply = self.http.write(
            "POST",
            "/user/repos" if own else f"/orgs/{self.owner}/repos",
            {"name": self.name, "private": private},
        )
        if reply is None:
            self._only_planned = True
            self._facts = {
                "owner": {"login": self.owner},
                "name": self.name,
                "html_url": f"{self.http.site}/{self.owner}/{self.name}",
                "default_branch": "",
                "private": private,
                "permissions": {"push": True},
            }
            return self.repository()
        if reply.status in (409, 422) and reply.says("already exists"):
            exists.http = reply.context
            raise exists
        if reply.status == 404:
            raise reply.error(
                Code.AUTH_INSUFFICIENT_PERMISSIONS, f"The token may not create repositories for {self.owner}"
            )
        if not reply.ok:
            raise reply.error()
        # Not remembered: the first push decides the default branch.
        return wire.repository(reply.json)

    def remote(self) -> GitRemote:
        self.facts()
        return GitRemote(f"{self.http.site}/{self.owner}/{self.name}.git", self.http.git_settings())

    def permitted(self, login: str, ask: Callable[[str], bool]) -> bool:
        """`ask(login)`, remembered briefly so that a withdrawn permission is soon noticed."""
        now, known = self.http.clock.now(), self._permissions.get(login)
        if known is None or now - known[0] > _PERMISSION_LIFE:
            known = self._permissions[login] = (now, ask(login))
        return known[1]

    def issues(self, state: Selection, label: str | None, params: Params) -> Iterator[Issue]:
        params = {"state": state, **params}
        if label is None:
            yield from self.listed(params)
            return
        # Filters match one spelling; Gitea ignores a name that it does not know, and a comma separates names.
        names = {found["name"] for found in self.spellings.find([label])[label]}
        lists = [self.listed(params if "," in name else {**params, "labels": name}) for name in sorted(names)]
        merged = heapq.merge(*lists, key=lambda issue: (issue.created_at, issue.number), reverse=True)
        wanted = canonical(label).casefold()
        for _, (issue, *_) in groupby(merged, key=lambda issue: issue.number):
            if wanted in map(str.casefold, issue.labels):
                yield issue

    def listed(self, params: Params, limit: int | None = None) -> Iterator[Issue]:
        """The issues among a list's first `limit` entries, of which some may be pull requests."""
        # An issue filed meanwhile pushes the last one of a page onto the next as well.
        seen: set[int] = set()
        for raw in islice(self.items("/issues", params), limit):
            if not raw.get("pull_request") and raw["number"] not in seen:
                seen.add(raw["number"])
                yield wire.issue(raw)

    def issue(self, number: int) -> Issue:
        asked = f"{self.path}/issues/{number}"
        reply = self.check(self.http.get(asked), no_issue(number))
        raw = reply.json
        # A redirect follows a renamed repository, and also an issue that was moved to another.
        moved = reply.path != asked and not raw["html_url"].startswith(f"{self.repository().url}/")
        if raw.get("pull_request") or moved:
            raise no_issue(number)
        return self._noted(raw)

    def create_issue(self, title: str, body: str, names: Sequence[str], labels: Sequence[str | int]) -> Issue:
        request = {"title": title, "body": body, "labels": list(labels)}
        reply = self._create("/issues", request, {"state": "all"})
        return (
            self._noted(reply.json) if reply else stand_ins.issue(title, body, names, self.http.clock.now())
        )

    def edit_issue(self, number: int, title: str | None, body: str | None) -> Issue:
        old = self.issue(number)  # The same request would edit a pull request.
        new = stand_ins.edited(old, title, body)
        changes = {
            key: getattr(new, key) for key in ("title", "body") if getattr(new, key) != getattr(old, key)
        }
        reply = self.write("PATCH", f"/issues/{number}", changes, issue=number) if changes else None
        return wire.issue(reply.json) if reply else new

    def close_issue(self, number: int) -> None:
        self.write("PATCH", f"/issues/{number}", {"state": "closed"}, issue=number)

    def ensure_labels(self, labels: Sequence[Label]) -> list[str]:
        created = []
        with self.spellings.lock:
            found = self.spellings.find(label.name for label in labels)
            for label in labels:
                if found[label.name] or label.name in created:
                    continue
                reply = self.http.write("POST", f"{self.path}/labels", plain(label))
                if reply and reply.says("already_exists"):
                    continue
                self.spellings.learn([self.check(reply).json] if reply else [])
                created.append(label.name)
        return created

    def labels_for(self, names: Sequence[str]) -> list[Label]:
        """Our colour and description for each name that is one of ours."""
        ours = {label.name: label for label in LABELS}
        return [ours.get(canonical(name)) or Label(name=name) for name in names]

    def create_comment(self, number: int, body: str) -> Comment:
        check_text(body=body)
        reply = self._create(f"/issues/{number}/comments", {"body": body}, {}, no_issue(number))
        return wire.comment(reply.json) if reply else stand_ins.comment(body, self.http.clock.now())

    def edit_comment(self, comment: int, body: str) -> bool:
        check_text(body=body)
        reply = self.http.write("PATCH", f"{self.path}/issues/comments/{comment}", {"body": body})
        return reply is None or (reply.status not in _GONE and self.check(reply).ok)

    def acknowledge(self, path: str) -> None:
        reply = self.http.write("POST", f"{self.path}{path}/reactions", {"content": "eyes"})
        if reply and reply.status not in _GONE:
            self.check(reply)

    def recent_comments(self, since: datetime, asked: datetime) -> list[tuple[int, Comment]]:
        """`asked` is the time in the request, at or before `since`."""
        listed = {raw["id"]: raw for raw in self.items("/issues/comments", {"since": iso(asked)})}
        found = [(wire.commented_on(listed[key]), wire.comment(listed[key])) for key in sorted(listed)]
        return [pair for pair in found if pair[1].updated_at >= since.replace(microsecond=0)]

    def listing(self, params: Params) -> tuple[datetime, Iterator[Json]]:
        """The server's time, and issues and pull requests as of then or later."""
        pages = self._pager(self.http, f"{self.path}/issues", {"state": "all", **params})
        first = self.check(next(pages))
        listed = (raw for page in chain([first], pages) for raw in self.check(page).json or ())
        return server_time(first, self.http.clock.now()), listed

    def close_pull_request(self, number: int) -> None:
        if self.pull(number)["state"] == "open":
            self.write("PATCH", f"/pulls/{number}", {"state": "closed"})

    def pull(self, number: int) -> Json:
        raw: Json = self.check(self.http.get(f"{self.path}/pulls/{number}"), no_pull_request(number)).json
        return raw

    def head_ref(self, pull: PullRequest) -> str:
        return f"refs/pull/{pull.number}/head"

    def set_status(self, commit: str, check: Check) -> None:
        body = {
            "context": check.name,
            "state": check.state,
            "description": clip(_NOT_IN_A_STATUS.sub("\ufffd", check.description), STATUS_LIMIT),
        }
        self.write("POST", f"/statuses/{commit}", body | ({"target_url": check.url} if check.url else {}))

    def _noted(self, raw: Json) -> Issue:
        self.ids[raw["number"]] = raw["id"]
        self.spellings.learn(raw["labels"] or ())
        return wire.issue(raw)

    def _create(
        self, path: str, request: Json, params: Params, missing: MiyabiError | None = None
    ) -> Reply | None:
        """POST to a list, where a write that was refused as too fast is looked for before it is repeated."""
        started = self.http.clock.now()

        def find() -> Json | None:
            recent = self.items(path, {**params, "since": iso(started - _CLOCK_SKEW)})
            return next((raw for raw in recent if self._is_result_of(raw, request, started)), None)

        def landed() -> Json | None:
            waited = (self.http.clock.now() - started).total_seconds()
            return read_back(find, ListLag(self._lag - waited, self.http.clock, self.http.cancel))

        reply = self.http.write("POST", self.path + path, request, landed=landed)
        if reply:
            self._created.add(self.check(reply, missing).json["html_url"])
        return reply

    def _is_result_of(self, raw: Json, request: Json, started: datetime) -> bool:
        return (
            all((raw.get(key) or "").strip() == request.get(key, "").strip() for key in ("title", "body"))
            and datetime.fromisoformat(raw["created_at"]) >= started - _CLOCK_SKEW
            and raw["html_url"] not in self._created
            and wire.user(raw["user"]) == self._viewer()
        )


def newest_for(pulls: Iterable[PullRequest], branch: str) -> PullRequest | None:
    """Of `pulls`, newest first, the open one from this repository's `branch`, else the newest from it."""
    own = [pull for pull in pulls if pull.branch == branch and not pull.from_fork]
    return min(own, key=lambda pull: pull.state != "open", default=None)
