"""The local forge's file. A connection lasts one operation, so threads and processes share only its locks."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from miyabi_contract import Code, MiyabiError

FORMAT = 1
_SCHEMA = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE outsiders (login TEXT PRIMARY KEY);
CREATE TABLE labels (name TEXT PRIMARY KEY COLLATE NOCASE, color TEXT, description TEXT);
CREATE TABLE items (
    number INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, body TEXT NOT NULL, state TEXT NOT NULL,
    author TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, closed_at TEXT, parent INTEGER,
    branch TEXT, base TEXT, head TEXT, draft INTEGER, merge_commit TEXT);
CREATE INDEX issues_by_state ON items (state) WHERE branch IS NULL;
CREATE INDEX pulls_by_state ON items (state) WHERE branch IS NOT NULL;
CREATE UNIQUE INDEX one_open_pull ON items (branch) WHERE branch IS NOT NULL AND state = 'open';
CREATE TABLE labelled (number INTEGER, label TEXT COLLATE NOCASE, UNIQUE (number, label));
CREATE TABLE label_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, label TEXT, added INTEGER, actor TEXT, created_at TEXT);
CREATE INDEX events_by_number ON label_events (number);
CREATE TABLE edits (number INTEGER, editor TEXT, edited_at TEXT);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, body TEXT, author TEXT, created_at TEXT, updated_at TEXT);
CREATE INDEX comments_by_number ON comments (number);
CREATE TABLE dependencies (number INTEGER, blocker INTEGER, PRIMARY KEY (number, blocker));
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, author TEXT, state TEXT, body TEXT, comments TEXT);
CREATE TABLE checks (
    job INTEGER PRIMARY KEY AUTOINCREMENT, sha TEXT, name TEXT, state TEXT, description TEXT, url TEXT, log TEXT,
    UNIQUE (sha, name));
PRAGMA user_version = {FORMAT}
"""


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Until something has been written, an empty database in memory."""
    if path.exists():
        with _connect(path) as db:
            if _format(db, path):
                yield db
                return
    with _connect(":memory:") as db:
        db.executescript(_SCHEMA)
        yield db


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which has the file to itself and is undone by any exception."""
    path.parent.mkdir(exist_ok=True)
    with _connect(path) as db:
        db.execute("BEGIN IMMEDIATE")
        if not _format(db, path):
            # `executescript` would commit, and let a second process in halfway.
            for statement in _SCHEMA.split(";"):
                db.execute(statement)
        yield db
        db.commit()


@contextmanager
def _connect(path: Path | str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            yield db
    except sqlite3.DatabaseError as error:
        raise MiyabiError(
            Code.FILE_ERROR, f"The local forge's file {path} cannot be used: {error}"
        ) from error


def _format(db: sqlite3.Connection, path: Path) -> int:
    stored: int = db.execute("PRAGMA user_version").fetchone()[0]
    if stored > FORMAT:
        raise MiyabiError(Code.UNSUPPORTED_FORMAT, f"{path} has format {stored}; this Miyabi reads {FORMAT}")
    return stored
