"""Replies kept for conditional requests. Losing the file loses nothing, so trouble with it is only a miss."""

import sqlite3
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FORMAT = 1
_ENTRIES = 5000
_TABLE = f"replies_v{FORMAT}"


class Entry(NamedTuple):
    etag: str
    link: str
    content: bytes


class Cache:
    """In memory where there is no `path`. Entries need no key per token: the server vouches for each use."""

    def __init__(self, path: Path | None, *, read_only: bool) -> None:
        self._path, self._read_only = path, read_only
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None

    def get(self, key: str) -> Entry | None:
        with self._lock, suppress(sqlite3.Error, OSError, zlib.error):
            query = f"SELECT etag, link, content FROM {_TABLE} WHERE key = ?"
            if row := self._open().execute(query, (key,)).fetchone():
                return Entry(row[0], row[1], zlib.decompress(row[2]))
        return None

    def put(self, key: str, entry: Entry) -> None:
        if self._read_only:
            return
        values = (key, entry.etag, entry.link, zlib.compress(entry.content, 1))
        with self._lock, suppress(sqlite3.Error, OSError), self._open() as db:
            newest = db.execute(f"INSERT OR REPLACE INTO {_TABLE} VALUES (?,?,?,?)", values).lastrowid or 0
            if newest % 100 == 0:
                oldest_kept = f"SELECT rowid FROM {_TABLE} ORDER BY rowid DESC LIMIT 1 OFFSET {_ENTRIES}"
                db.execute(f"DELETE FROM {_TABLE} WHERE rowid < ({oldest_kept})")

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
                self._db = None

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            if self._path and not self._read_only:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(mode=0o600)  # It holds the text of private issues.
            uri = (
                f"{self._path.absolute().as_uri()}?mode={'ro' if self._read_only else 'rw'}"
                if self._path
                else ":memory:"
            )
            self._db = sqlite3.connect(uri, uri=True, timeout=2, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE} (key TEXT UNIQUE, etag, link, content)")
        return self._db
