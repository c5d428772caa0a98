"""The local forge's database as its operations see it: in step with git, and closed to a dry run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import Any
from urllib.parse import quote

from miyabi_contract import Planned, Writes, iso
from miyabi_github.local import branches, database, issues, pulls
from miyabi_github.models import Repository
from miyabi_process import Clock, Git


@dataclass(frozen=True)
class Store:
    git: Git
    git_dir: Path
    clock: Clock
    writes: Writes

    @property
    def file(self) -> Path:
        return self.git_dir / "miyabi" / "forge.sqlite3"

    @property
    def now(self) -> str:
        return iso(self.clock.now())

    @cached_property
    def site(self) -> str:
        return f"local://{quote(self.git.cwd.name, errors='replace')}"

    @cached_property
    def repository(self) -> Repository:
        rows = self.rows("SELECT value FROM settings WHERE name = 'default_branch'")
        branch = branches.default_branch(self.git, rows[0]["value"] if rows else None)
        root = self.git.cwd
        return Repository(
            owner="local", name=root.name, url=root.as_uri(), default_branch=branch, private=True
        )

    def allow(self, method: str, path: str, body: Any = None) -> bool:
        path = f"/repos/local/{self.git.cwd.name}{path}"
        return self.writes.allow(Planned(kind="request", method=method, path=path, body=body))

    def rows(self, query: str, *values: object) -> list[Any]:
        with database.reading(self.file) as db:
            return db.execute(query, values).fetchall()

    def change(self, statement: str, *values: object) -> bool:
        with self.writing() as db:
            return db.execute(statement, values).rowcount > 0

    @contextmanager
    def writing(self, *existing: int) -> Iterator[Connection]:
        branch = self.repository.default_branch
        with database.writing(self.file) as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES ('default_branch', ?)", (branch,))
            for number in existing:
                issues.require(db, number)
            yield db

    @contextmanager
    def current(self, number: int | None = None) -> Iterator[Connection]:
        """A reading that allows for branches pushed, merged or deleted by hand; of those that bear on `number`."""
        with database.reading(self.file) as db:
            rows = db.execute(pulls.OPEN).fetchall() if number is None else pulls.bearing_on(db, number)
            if changes := pulls.drift(self.git, rows):
                with self.catching_up(db):
                    for change in changes:
                        pulls.apply(db, *change, self.now)
            yield db

    @contextmanager
    def catching_up(self, db: Connection) -> Iterator[None]:
        """A dry run sees these changes, and closing its connection undoes them."""
        if not db.in_transaction:
            db.execute("BEGIN IMMEDIATE")
        yield
        if not self.writes.dry_run:
            db.commit()
