"""`Forge` with no server and no account."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from miyabi_contract import Code, MiyabiError, Writes, iso, plain
from miyabi_github import stand_ins
from miyabi_github.forge import Selection
from miyabi_github.labels import canonical
from miyabi_github.limits import LOG_TAIL, TITLE_LIMIT, check_text, clip
from miyabi_github.local import branches, database, issues, pulls, reviews
from miyabi_github.local.by_hand import ByHand
from miyabi_github.local.issues import NewIssue, user
from miyabi_github.local.store import Store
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
    PullSummary,
    QueueEntry,
    Repository,
    Review,
    ReviewComment,
    User,
)
from miyabi_process import Clock, Git, GitRemote


@dataclass(frozen=True)
class LocalForge:
    """The forge of the repository whose top folder is `git.cwd` and whose common git directory is `git_dir`."""

    git: Git
    git_dir: Path
    clock: Clock = field(default_factory=Clock)
    writes: Writes = field(default_factory=Writes)
    login: str = "maintainer"

    kind: ClassVar[ForgeKind] = "local"
    settle_seconds: ClassVar[float] = 0

    @classmethod
    def open(cls, git: Git, clock: Clock | None = None, writes: Writes | None = None) -> "LocalForge":
        """The forge of the repository that `git` runs in."""
        root, git_dir = git(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        ).split("\n")
        return cls(git.at(Path(root)), Path(git_dir), clock or Clock(), writes or Writes())

    def repository(self) -> Repository:
        return self._store.repository

    def create_repository(self, *, private: bool) -> Repository:
        if self._store.file.exists():
            raise MiyabiError(Code.CONFLICT, f"{self.git.cwd} already has a local forge")
        if self._store.allow("POST", "", {"private": private}):
            with self._store.writing():
                pass
        return self._store.repository

    def remote(self) -> GitRemote:
        return GitRemote(str(self.git.cwd))

    def viewer(self) -> User:
        return user(self.login)

    def can_write(self, login: str) -> bool:
        return not self._store.rows("SELECT 1 FROM outsiders WHERE login = ?", login)

    def overview(self) -> Overview:
        with self._store.current() as db:
            total, by_state, untracked = issues.count(db)
            listed = [pulls.model(row, self._store.site) for row in db.execute(pulls.OPEN)]
        return Overview(
            repository=self._store.repository,
            open_issues=total,
            by_state=by_state,
            untracked=untracked,
            pull_requests=tuple(PullSummary.model_validate(pull, from_attributes=True) for pull in listed),
        )

    def issues(self, state: Selection = "open", label: str | None = None) -> Iterator[Issue]:
        with self._store.current() as db:
            page = issues.page(db, self._store.site, state, label, 2**62)
        yield from page
        while len(page) == issues.PAGE:
            with self._store.current() if self.writes.dry_run else database.reading(self._store.file) as db:
                page = issues.page(db, self._store.site, state, label, page[-1].number)
            yield from page

    def recent_issues(self, limit: int) -> Iterator[Issue]:
        return islice(self.issues("all"), limit)

    def issue(self, number: int) -> Issue:
        with self._store.current(number) as db:
            return issues.read(db, self._store.site, number)

    def create_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        check_text(title=title, body=body, labels=labels)
        numbers = self.import_issues([NewIssue(title=title, body=body, labels=tuple(labels))])
        return (
            self.issue(numbers[0]) if numbers[0] else stand_ins.issue(title, body, labels, self.clock.now())
        )

    def import_issues(self, new: Sequence[NewIssue]) -> list[int]:
        """Create all of them or none, and return their numbers."""
        allowed = [
            self._store.allow("POST", "/issues", one.model_dump(mode="json", exclude_defaults=True))
            for one in new
        ]
        if not any(allowed):
            return [0] * len(new)
        with self._store.writing() as db:
            now = self._store.now
            return [issues.insert(db, one, self.login, now) for one in new]

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> Issue:
        old = self.issue(number)
        if stand_ins.edited(old, title, body) != old:
            self.by_hand.edit_issue(number, title=title, body=body)
        return stand_ins.edited(self.issue(number), title, body)

    def close_issue(self, number: int) -> None:
        self.by_hand.set_state(number, "closed")

    def edits(self, number: int, since: datetime) -> list[Edit]:
        rows = self._store.rows("SELECT * FROM edits WHERE number = ? AND edited_at >= ?", number, iso(since))
        return [Edit(editor=user(row["editor"]), edited_at=row["edited_at"]) for row in rows]

    def ensure_labels(self, labels: Sequence[Label]) -> list[str]:
        present = {row["name"].casefold() for row in self._store.rows("SELECT name FROM labels")}
        missing = [label for label in labels if canonical(label.name).casefold() not in present]
        if allowed := [label for label in missing if self._store.allow("POST", "/labels", plain(label))]:
            with self._store.writing() as db:
                rows = [(canonical(label.name), label.color, label.description) for label in allowed]
                db.executemany("INSERT OR IGNORE INTO labels VALUES (?,?,?)", rows)
        return [label.name for label in missing]

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        check_text(labels=labels)
        if labels and self._store.allow("POST", f"/issues/{number}/labels", {"labels": list(labels)}):
            with self._store.writing(number) as db:
                issues.add_labels(db, number, labels, self.login, self._store.now)

    def remove_label(self, number: int, label: str) -> None:
        if self._store.allow("DELETE", f"/issues/{number}/labels/{quote(label, safe='')}"):
            with self._store.writing() as db:
                issues.remove_label(db, number, label, self.login, self._store.now)

    def label_events(self, number: int) -> list[LabelEvent]:
        rows = self._store.rows("SELECT * FROM label_events WHERE number = ? ORDER BY id", number)
        return [LabelEvent.model_validate({**row, "actor": user(row["actor"])}) for row in rows]

    def comments(self, number: int) -> list[Comment]:
        rows = self._store.rows("SELECT * FROM comments WHERE number = ? ORDER BY id", number)
        return [issues.comment(row) for row in rows]

    def recent_comments(self, since: datetime) -> list[tuple[int, Comment]]:
        rows = self._store.rows("SELECT * FROM comments WHERE updated_at >= ? ORDER BY id", iso(since))
        return [(row["number"], issues.comment(row)) for row in rows]

    def create_comment(self, number: int, body: str) -> Comment:
        check_text(body=body)
        if not self._store.allow("POST", f"/issues/{number}/comments", {"body": body}):
            return stand_ins.comment(body, self.clock.now())
        with self._store.writing(number) as db:
            now = self._store.now
            made = db.execute(
                "INSERT INTO comments VALUES (NULL,?,?,?,?,?)", (number, body, self.login, now, now)
            )
            issues.touch(db, number, now)
        return Comment(id=made.lastrowid, body=body, author=self.viewer(), created_at=now, updated_at=now)

    def edit_comment(self, comment: int, body: str) -> bool:
        check_text(body=body)
        if not self._store.allow("PATCH", f"/issues/comments/{comment}", {"body": body}):
            return True
        return self._store.change(
            "UPDATE comments SET body = ?, updated_at = ? WHERE id = ?", body, self._store.now, comment
        )

    def changes(self, since: datetime | None) -> Changes:
        now = self.clock.now()
        rows = self._store.rows("SELECT number FROM items WHERE updated_at >= ?", iso(since)) if since else []
        return Changes(at=now, numbers=frozenset(row["number"] for row in rows))

    def acknowledge(self, comment: Comment) -> None:
        """There is no page on which a reaction would show."""

    def attachment(self, url: str) -> bytes | None:
        return None

    def blocked_by(self, number: int) -> list[int]:
        return [
            row["blocker"]
            for row in self._store.rows("SELECT blocker FROM dependencies WHERE number = ?", number)
        ]

    def add_sub_issue(self, parent: int, child: int) -> None:
        if self._store.allow("POST", f"/issues/{parent}/sub_issues", {"sub_issue_id": child}):
            with self._store.writing(parent, child) as db:
                db.execute("UPDATE items SET parent = ? WHERE number = ?", (parent, child))

    def pull_requests(self, state: Selection = "open") -> Iterator[PullRequest]:
        wanted = {"open": "state = 'open'", "closed": "state != 'open'", "all": "1"}[state]
        with self._store.current() as db:
            query = f"SELECT * FROM items WHERE branch IS NOT NULL AND {wanted} ORDER BY number DESC"
            rows = db.execute(query).fetchall()
        yield from (pulls.model(row, self._store.site) for row in rows)

    def pull_request(self, number: int) -> PullRequest:
        with self._store.current(number) as db:
            row = pulls.row(db, number)
            if row["state"] != "open":
                return pulls.model(row, self._store.site)
            base = f"refs/heads/{row['base']}"
            trial = branches.try_merge(self.git, base, row["head"])
            if trial.tree and branches.was_squashed(self.git, base, row["head"], trial):
                with self._store.catching_up(db):
                    pulls.apply(db, row, row["head"], "merged", self.git("rev-parse", base), self._store.now)
                return pulls.model(pulls.row(db, number), self._store.site)
        return pulls.model(row, self._store.site).but(mergeable=trial.tree is not None)

    def head_ref(self, pull: PullRequest) -> str:
        return f"refs/heads/{pull.branch}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        rows = self._store.rows(
            "SELECT number FROM items WHERE branch = ? ORDER BY state != 'open', number DESC", branch
        )
        return self.pull_request(rows[0]["number"]) if rows else None

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        check_text(body=body)
        title = clip(title, TITLE_LIMIT)
        request = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        if not self._store.allow("POST", "/pulls", request):
            return stand_ins.pull_request(title, body, draft, self.clock.now(), branch=branch, base=base)
        tips = branches.tips(self.git)
        if absent := {branch, base} - tips.keys():
            raise MiyabiError(Code.API_ERROR, f"There is no branch {min(absent)}")
        if branches.contains(self.git, tips[base], tips[branch]):
            raise MiyabiError(Code.API_ERROR, f"{branch} has no commit that {base} lacks")
        with self._store.writing() as db:
            if db.execute("SELECT 1 FROM items WHERE branch = ? AND state = 'open'", (branch,)).fetchone():
                raise MiyabiError(Code.CONFLICT, f"{branch} already has an open pull request")
            number = issues.insert(db, NewIssue(title=title, body=body), self.login, self._store.now)
            update = "UPDATE items SET branch = ?, base = ?, head = ?, draft = ? WHERE number = ?"
            db.execute(update, (branch, base, tips[branch], draft, number))
            return pulls.model(pulls.row(db, number), self._store.site)

    def update_pull_request(self, number: int, *, title: str, body: str, draft: bool) -> PullRequest:
        check_text(body=body)
        title = clip(title, TITLE_LIMIT)
        if not self._store.allow("PATCH", f"/pulls/{number}", {"title": title, "body": body, "draft": draft}):
            return stand_ins.pull_request(title, body, draft, self.clock.now(), number=number)
        update = """UPDATE items SET title = ?, body = ?, draft = ?, updated_at = ?
                    WHERE number = ? AND branch IS NOT NULL"""
        self._store.change(update, title, body, draft, self._store.now, number)
        return self.pull_request(number)

    def close_pull_request(self, number: int) -> None:
        if self.pull_request(number).state == "open":
            self.by_hand.set_state(number, "closed")

    def merge_hold(self, pull: PullRequest) -> str | None:
        return None

    def merge(self, number: int, head: str) -> str:
        """Built without touching a file; the base's checkout is then fast-forwarded."""
        pull = self.pull_request(number)
        # A dry run has only pretended to mark a draft as ready.
        if pull.state != "open" or (pull.draft and not self.writes.dry_run) or pull.head != head:
            why = (
                pull.state
                if pull.state != "open"
                else "a draft"
                if pull.draft
                else f"now at {pull.head[:12]}"
            )
            raise MiyabiError(Code.CONFLICT, f"Pull request #{number} is {why}")
        if not self._store.allow("PUT", f"/pulls/{number}/merge", {"sha": head}):
            return ""
        with self._store.writing() as db:
            row = pulls.row(db, number)
            if row["state"] != "open":
                raise MiyabiError(Code.CONFLICT, f"Pull request #{number} is {row['state']}")
            old = self.git("rev-parse", "--verify", f"refs/heads/{pull.base}")
            trial = branches.try_merge(self.git, old, head)
            if trial.tree is None:
                raise MiyabiError(
                    Code.CONFLICT,
                    f"Pull request #{number} conflicts with {pull.base}",
                    details={"conflicts": list(trial.conflicts)},
                )
            message = f"Merge pull request #{number} from {pull.branch}\n\n{pull.title}\n"
            commit = branches.merge(self.git, pull.base, old, head, trial.tree, message)
            pulls.apply(db, row, head, "merged", commit, self._store.now)
        return commit

    def queue_entry(self, number: int) -> QueueEntry | None:
        return None

    def reviews(self, number: int) -> list[Review]:
        return reviews.read(self._store, number)

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        reviews.put(self._store, self.login, number, body, comments)

    def thread_comments(self, number: int) -> list[Comment]:
        return reviews.thread_comments(self._store, number)

    def reply(self, number: int, to: Comment, body: str) -> Comment:
        if to.thread is None:
            return self.create_comment(number, body)
        check_text(body=body)
        if not self._store.allow("POST", f"/pulls/{number}/comments/{to.thread}/replies", {"body": body}):
            return stand_ins.reply(to, body, self.clock.now())
        return reviews.reply(self._store, self.login, number, to, body)

    def checks(self, commit: str) -> list[Check]:
        rows = self._store.rows("SELECT * FROM checks WHERE sha = ? ORDER BY name", commit)
        return [Check.model_validate({**row, "job": row["job"] if row["log"] else None}) for row in rows]

    def enabled_workflows(self) -> set[str] | None:
        return set()

    def check_log(self, check: Check) -> str:
        rows = self._store.rows("SELECT log FROM checks WHERE job = ?", check.job)
        return str(rows[0]["log"])[-LOG_TAIL:] if rows else check.description

    def set_status(self, commit: str, check: Check, log: str = "") -> None:
        body = {"context": check.name, "state": check.state, "description": check.description}
        if self._store.allow("POST", f"/statuses/{commit}", body):
            values = (commit, check.name, check.state, check.description, check.url, log)
            with self._store.writing() as db:
                db.execute("INSERT OR REPLACE INTO checks VALUES (NULL,?,?,?,?,?,?)", values)
                db.execute("UPDATE items SET updated_at = ? WHERE head = ?", (self._store.now, commit))

    def acting_as(self, login: str, *, writer: bool = True) -> "LocalForge":
        """The same forge for another user. A login that ends in `[bot]` is a bot's."""
        if not writer and self._store.allow("DELETE", f"/collaborators/{login}"):
            self._store.change("INSERT OR IGNORE INTO outsiders VALUES (?)", login)
        return replace(self, login=login)

    @property
    def by_hand(self) -> ByHand:
        return ByHand(self._store, self.login)

    @cached_property
    def _store(self) -> Store:
        return Store(self.git, self.git_dir, self.clock, self.writes)
