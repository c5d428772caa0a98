"""Reviews as rows, each with its comments on lines as JSON."""

import json
from collections.abc import Sequence
from sqlite3 import Connection, Row
from typing import Any

from miyabi_github.local import issues, pulls
from miyabi_github.local.store import Store
from miyabi_github.models import Comment, Review, ReviewComment, ReviewState
from miyabi_github.reviews import is_marked, threaded_by_line

# A comment's id is its review's and its place in it, so that those stored without one have one too.
_PER_REVIEW = 100_000
_OF_PULL = "SELECT reviews.*, created_at FROM reviews JOIN items USING (number) WHERE number = ? ORDER BY id"


def read(store: Store, number: int) -> list[Review]:
    return [
        Review.model_validate({**row, "author": issues.user(row["author"]), "comments": _notes(row)})
        for row in store.rows(_OF_PULL, number)
    ]


def thread_comments(store: Store, number: int) -> list[Comment]:
    return threaded_by_line(
        Comment.model_validate(
            {**note, "author": issues.user(row["author"])}
            | dict.fromkeys(("created_at", "updated_at"), note.get("at", row["created_at"]))
        )
        for row in store.rows(_OF_PULL, number)
        for note in _notes(row)
    )


def put(store: Store, login: str, number: int, body: str, comments: Sequence[ReviewComment]) -> None:
    if not store.allow("POST", f"/pulls/{number}/reviews", {"body": body, "comments": _stored(comments)}):
        return
    with store.writing(number) as db:
        own = db.execute("SELECT id, body FROM reviews WHERE number = ? AND author = ?", (number, login))
        old = next((row["id"] for row in own.fetchall() if is_marked(row["body"])), None)
        insert(db, number, login, "commented", body, comments, store.now, replacing=old)


def reply(store: Store, login: str, number: int, to: Comment, body: str) -> Comment:
    """As on a hosted forge, it is a review of its own with no body."""
    with store.writing() as db:
        note = ReviewComment(path=to.path, line=to.line, body=body)
        made = insert(db, number, login, "commented", "", [note], store.now)
    return next(found for found in thread_comments(store, number) if found.id == made * _PER_REVIEW)


def insert(
    db: Connection,
    number: int,
    login: str,
    state: ReviewState,
    body: str,
    comments: Sequence[ReviewComment],
    now: str,
    *,
    replacing: int | None = None,
) -> int:
    pulls.row(db, number)
    notes = json.dumps([note | {"at": now} for note in _stored(comments)])
    issues.touch(db, number, now)
    values = (replacing, number, login, state, body, notes)
    return db.execute("INSERT OR REPLACE INTO reviews VALUES (?,?,?,?,?,?)", values).lastrowid or 0


def _stored(comments: Sequence[ReviewComment]) -> list[dict[str, Any]]:
    return [note.model_dump(exclude={"id"}) for note in comments]


def _notes(row: Row) -> list[dict[str, Any]]:
    notes = json.loads(row["comments"])
    return [note | {"id": row["id"] * _PER_REVIEW + place} for place, note in enumerate(notes)]
