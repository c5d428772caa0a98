"""Reviews as rows."""

import json
from collections.abc import Sequence

from miyabi_contract import plain
from miyabi_github.local.issues import user
from miyabi_github.local.store import Store
from miyabi_github.models import Review, ReviewComment
from miyabi_github.reviews import is_marked


def read(store: Store, number: int) -> list[Review]:
    return [
        Review.model_validate({**row, "author": user(row["author"]), "comments": json.loads(row["comments"])})
        for row in store.rows("SELECT * FROM reviews WHERE number = ? ORDER BY id", number)
    ]


def put(store: Store, login: str, number: int, body: str, comments: Sequence[ReviewComment]) -> None:
    notes = plain(list(comments))
    if not store.allow("POST", f"/pulls/{number}/reviews", {"body": body, "comments": notes}):
        return
    with store.writing(number) as db:
        own = db.execute("SELECT id, body FROM reviews WHERE number = ? AND author = ?", (number, login))
        old = next((row["id"] for row in own.fetchall() if is_marked(row["body"])), None)
        values = (old, number, login, "commented", body, json.dumps(notes))
        db.execute("INSERT OR REPLACE INTO reviews VALUES (?,?,?,?,?,?)", values)
