"""`Forge` with no server and no account."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from miyabi_contract import Code, MiyabiError, Planned, Writes, iso, plain
from miyabi_github import stand_ins
from miyabi_github.forge import Selection
from miyabi_github.labels import canonical
from miyabi_github.limits import LOG_TAIL, TITLE_LIMIT, check_text, clip
from miyabi_github.local import branches, database, issues, pulls
from miyabi_github.local.issues import NewIssue, user
from miyabi_github.models import (
    Check,
    Comment,
    Edit,
    ForgeKind,
    GitRemote,
    Issue,
    Label,
    LabelEvent,
    Overview,
    PullRequest,
    PullSummary,
    Repository,
    Review,
    ReviewComment,
    ReviewState,
    User,
)
from miyabi_process import Clock, Git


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
        return self._repository

    def create_repository(self, *, private: bool) -> Repository:
        if self._file.exists():
            raise MiyabiError(Code.CONFLICT, f"{self.git.cwd} already has a local forge")
        if self._allow("POST", "", {"private": private}):
            with self._writing():
                pass
        return self._repository

    def remote(self) -> GitRemote:
        return GitRemote(str(self.git.cwd))

    def viewer(self) -> User:
        return user(self.login)

    def can_write(self, login: str) -> bool:
        return not self._rows("SELECT 1 FROM outsiders WHERE login = ?", login)

    def overview(self) -> Overview:
        with self._current() as db:
            total, by_state, untracked = issues.count(db)
            listed = [pulls.model(row, self._site) for row in db.execute(pulls.OPEN)]
        return Overview(
            repository=self._repository,
            open_issues=total,
            by_state=by_state,
            untracked=untracked,
            pull_requests=tuple(PullSummary.model_validate(pull, from_attributes=True) for pull in listed),
        )

    def issues(self, state: Selection = "open", label: str | None = None) -> Iterator[Issue]:
        with self._current() as db:
            page = issues.page(db, self._site, state, label, 2**62)
        yield from page
        while len(page) == issues.PAGE:
            with self._current() if self.writes.dry_run else database.reading(self._file) as db:
                page = issues.page(db, self._site, state, label, page[-1].number)
            yield from page

    def issue(self, number: int) -> Issue:
        with self._current(number) as db:
            return issues.read(db, self._site, number)

    def create_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        check_text(title=title, body=body, labels=labels)
        numbers = self.import_issues([NewIssue(title=title, body=body, labels=tuple(labels))])
        return (
            self.issue(numbers[0]) if numbers[0] else stand_ins.issue(title, body, labels, self.clock.now())
        )

    def import_issues(self, new: Sequence[NewIssue]) -> list[int]:
        """Create all of them or none, and return their numbers."""
        allowed = [
            self._allow("POST", "/issues", one.model_dump(mode="json", exclude_defaults=True)) for one in new
        ]
        if not any(allowed):
            return [0] * len(new)
        with self._writing() as db:
            now = self._now
            return [issues.insert(db, one, self.login, now) for one in new]

    def close_issue(self, number: int) -> None:
        self.set_state(number, "closed")

    def edits(self, number: int, since: datetime) -> list[Edit]:
        rows = self._rows("SELECT * FROM edits WHERE number = ? AND edited_at >= ?", number, iso(since))
        return [Edit(editor=user(row["editor"]), edited_at=row["edited_at"]) for row in rows]

    def ensure_labels(self, labels: Sequence[Label]) -> list[str]:
        present = {row["name"].casefold() for row in self._rows("SELECT name FROM labels")}
        missing = [label for label in labels if canonical(label.name).casefold() not in present]
        if allowed := [label for label in missing if self._allow("POST", "/labels", plain(label))]:
            with self._writing() as db:
                rows = [(canonical(label.name), label.color, label.description) for label in allowed]
                db.executemany("INSERT OR IGNORE INTO labels VALUES (?,?,?)", rows)
        return [label.name for label in missing]

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        check_text(labels=labels)
        if labels and self._allow("POST", f"/issues/{number}/labels", {"labels": list(labels)}):
            with self._writing(number) as db:
                issues.add_labels(db, number, labels, self.login, self._now)

    def remove_label(self, number: int, label: str) -> None:
        if self._allow("DELETE", f"/issues/{number}/labels/{quote(label, safe='')}"):
            with self._writing() as db:
                issues.remove_label(db, number, label, self.login, self._now)

    def label_events(self, number: int) -> list[LabelEvent]:
        rows = self._rows("SELECT * FROM label_events WHERE number = ? ORDER BY id", number)
        return [LabelEvent.model_validate({**row, "actor": user(row["actor"])}) for row in rows]

    def comments(self, number: int) -> list[Comment]:
        rows = self._rows("SELECT * FROM comments WHERE number = ? ORDER BY id", number)
        return [Comment.model_validate({**row, "author": user(row["author"])}) for row in rows]

    def create_comment(self, number: int, body: str) -> Comment:
        check_text(body=body)
        if not self._allow("POST", f"/issues/{number}/comments", {"body": body}):
            return stand_ins.comment(body, self.clock.now())
        with self._writing(number) as db:
            now = self._now
            made = db.execute(
                "INSERT INTO comments VALUES (NULL,?,?,?,?,?)", (number, body, self.login, now, now)
            )
            issues.touch(db, number, now)
        return Comment(id=made.lastrowid, body=body, author=self.viewer(), created_at=now, updated_at=now)

    def edit_comment(self, comment: int, body: str) -> bool:
        check_text(body=body)
        if not self._allow("PATCH", f"/issues/comments/{comment}", {"body": body}):
            return True
        return self._change(
            "UPDATE comments SET body = ?, updated_at = ? WHERE id = ?", body, self._now, comment
        )

    def blocked_by(self, number: int) -> list[int]:
        return [
            row["blocker"] for row in self._rows("SELECT blocker FROM dependencies WHERE number = ?", number)
        ]

    def add_sub_issue(self, parent: int, child: int) -> None:
        if self._allow("POST", f"/issues/{parent}/sub_issues", {"sub_issue_id": child}):
            with self._writing(parent, child) as db:
                db.execute("UPDATE items SET parent = ? WHERE number = ?", (parent, child))

    def pull_requests(self, state: Selection = "open") -> Iterator[PullRequest]:
        wanted = {"open": "state = 'open'", "closed": "state != 'open'", "all": "1"}[state]
        with self._current() as db:
            query = f"SELECT * FROM items WHERE branch IS NOT NULL AND {wanted} ORDER BY number DESC"
            rows = db.execute(query).fetchall()
        yield from (pulls.model(row, self._site) for row in rows)

    def pull_request(self, number: int) -> PullRequest:
        with self._current(number) as db:
            row = pulls.row(db, number)
            if row["state"] != "open":
                return pulls.model(row, self._site)
            base = f"refs/heads/{row['base']}"
            trial = branches.try_merge(self.git, base, row["head"])
            if trial.tree and branches.was_squashed(self.git, base, row["head"], trial):
                with self._catching_up(db):
                    pulls.apply(db, row, row["head"], "merged", self.git("rev-parse", base), self._now)
                return pulls.model(pulls.row(db, number), self._site)
        return pulls.model(row, self._site).but(mergeable=trial.tree is not None)

    def head_ref(self, pull: PullRequest) -> str:
        return f"refs/heads/{pull.branch}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        rows = self._rows(
            "SELECT number FROM items WHERE branch = ? ORDER BY state != 'open', number DESC", branch
        )
        return self.pull_request(rows[0]["number"]) if rows else None

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        check_text(body=body)
        title = clip(title, TITLE_LIMIT)
        request = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        if not self._allow("POST", "/pulls", request):
            return stand_ins.pull_request(title, body, draft, self.clock.now(), branch=branch, base=base)
        tips = branches.tips(self.git)
        if absent := {branch, base} - tips.keys():
            raise MiyabiError(Code.API_ERROR, f"There is no branch {min(absent)}")
        if branches.contains(self.git, tips[base], tips[branch]):
            raise MiyabiError(Code.API_ERROR, f"{branch} has no commit that {base} lacks")
        with self._writing() as db:
            if db.execute("SELECT 1 FROM items WHERE branch = ? AND state = 'open'", (branch,)).fetchone():
                raise MiyabiError(Code.CONFLICT, f"{branch} already has an open pull request")
            number = issues.insert(db, NewIssue(title=title, body=body), self.login, self._now)
            update = "UPDATE items SET branch = ?, base = ?, head = ?, draft = ? WHERE number = ?"
            db.execute(update, (branch, base, tips[branch], draft, number))
            return pulls.model(pulls.row(db, number), self._site)

    def update_pull_request(self, number: int, *, title: str, body: str, draft: bool) -> PullRequest:
        check_text(body=body)
        title = clip(title, TITLE_LIMIT)
        if not self._allow("PATCH", f"/pulls/{number}", {"title": title, "body": body, "draft": draft}):
            return stand_ins.pull_request(title, body, draft, self.clock.now(), number=number)
        update = "UPDATE items SET title = ?, body = ?, draft = ? WHERE number = ? AND branch IS NOT NULL"
        self._change(update, title, body, draft, number)
        return self.pull_request(number)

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
        if not self._allow("PUT", f"/pulls/{number}/merge", {"sha": head}):
            return ""
        with self._writing() as db:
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
            pulls.apply(db, row, head, "merged", commit, self._now)
        return commit

    def reviews(self, number: int) -> list[Review]:
        return [
            Review.model_validate(
                {**row, "author": user(row["author"]), "comments": json.loads(row["comments"])}
            )
            for row in self._rows("SELECT * FROM reviews WHERE number = ? ORDER BY id", number)
        ]

    def checks(self, commit: str) -> list[Check]:
        rows = self._rows("SELECT * FROM checks WHERE sha = ? ORDER BY name", commit)
        return [Check.model_validate({**row, "job": row["job"] if row["log"] else None}) for row in rows]

    def check_log(self, check: Check) -> str:
        rows = self._rows("SELECT log FROM checks WHERE job = ?", check.job)
        return str(rows[0]["log"])[-LOG_TAIL:] if rows else check.description

    def set_status(self, commit: str, check: Check, log: str = "") -> None:
        body = {"context": check.name, "state": check.state, "description": check.description}
        if self._allow("POST", f"/statuses/{commit}", body):
            values = (commit, check.name, check.state, check.description, check.url, log)
            self._change("INSERT OR REPLACE INTO checks VALUES (NULL,?,?,?,?,?,?)", *values)

    # What people do in a hosted forge's web pages.

    def acting_as(self, login: str, *, writer: bool = True) -> "LocalForge":
        """The same forge for another user. A login that ends in `[bot]` is a bot's."""
        if not writer and self._allow("DELETE", f"/collaborators/{login}"):
            self._change("INSERT OR IGNORE INTO outsiders VALUES (?)", login)
        return replace(self, login=login)

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> None:
        check_text(title=title, body=body or "")
        if self._allow("PATCH", f"/issues/{number}", {"title": title, "body": body}):
            with self._writing(number) as db:
                update = (
                    "UPDATE items SET title = coalesce(?, title), body = coalesce(?, body) WHERE number = ?"
                )
                db.execute(update, (title, body, number))
                db.execute("INSERT INTO edits VALUES (?,?,?)", (number, self.login, self._now))
                issues.touch(db, number, self._now)

    def set_state(self, number: int, state: Literal["open", "closed"]) -> None:
        """Close or reopen an issue or a pull request."""
        if self._allow("PATCH", f"/issues/{number}", {"state": state}):
            with self._writing(number) as db:
                issues.set_state(db, number, state, self._now)

    def delete_comment(self, comment: int) -> None:
        if self._allow("DELETE", f"/issues/comments/{comment}"):
            self._change("DELETE FROM comments WHERE id = ?", comment)

    def add_dependency(self, number: int, blocker: int) -> None:
        if self._allow("POST", f"/issues/{number}/dependencies/blocked_by", {"issue_id": blocker}):
            with self._writing(number, blocker) as db:
                db.execute("INSERT OR IGNORE INTO dependencies VALUES (?,?)", (number, blocker))

    def add_review(
        self, number: int, state: ReviewState, body: str, comments: Sequence[ReviewComment] = ()
    ) -> None:
        if self._allow("POST", f"/pulls/{number}/reviews", {"event": state, "body": body}):
            with self._writing(number) as db:
                values = (number, self.login, state, body, json.dumps(plain(list(comments))))
                db.execute("INSERT INTO reviews VALUES (NULL,?,?,?,?,?)", values)

    @property
    def _file(self) -> Path:
        return self.git_dir / "miyabi" / "forge.sqlite3"

    @property
    def _now(self) -> str:
        return iso(self.clock.now())

    @cached_property
    def _site(self) -> str:
        return f"local://{quote(self.git.cwd.name, errors='replace')}"

    @cached_property
    def _repository(self) -> Repository:
        rows = self._rows("SELECT value FROM settings WHERE name = 'default_branch'")
        branch = branches.default_branch(self.git, rows[0]["value"] if rows else None)
        root = self.git.cwd
        return Repository(
            owner="local", name=root.name, url=root.as_uri(), default_branch=branch, private=True
        )

    def _allow(self, method: str, path: str, body: Any = None) -> bool:
        path = f"/repos/local/{self.git.cwd.name}{path}"
        return self.writes.allow(Planned(kind="request", method=method, path=path, body=body))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with database.reading(self._file) as db:
            return db.execute(query, values).fetchall()

    def _change(self, statement: str, *values: object) -> bool:
        with self._writing() as db:
            return db.execute(statement, values).rowcount > 0

    @contextmanager
    def _writing(self, *existing: int) -> Iterator[Connection]:
        branch = self._repository.default_branch
        with database.writing(self._file) as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES ('default_branch', ?)", (branch,))
            for number in existing:
                issues.require(db, number)
            yield db

    @contextmanager
    def _current(self, number: int | None = None) -> Iterator[Connection]:
        """A reading that allows for branches pushed, merged or deleted by hand; of those that bear on `number`."""
        with database.reading(self._file) as db:
            rows = db.execute(pulls.OPEN).fetchall()
            if number is not None:
                rows = [
                    row for row in rows if number == row["number"] or number in pulls.closed_by(row["body"])
                ]
            if changes := pulls.drift(self.git, rows):
                with self._catching_up(db):
                    for change in changes:
                        pulls.apply(db, *change, self._now)
            yield db

    @contextmanager
    def _catching_up(self, db: Connection) -> Iterator[None]:
        """A dry run sees these changes, and closing its connection undoes them."""
        if not db.in_transaction:
            db.execute("BEGIN IMMEDIATE")
        yield
        if not self.writes.dry_run:
            db.commit()
