"""What people do in a hosted forge's web pages, for the local forge."""

from collections.abc import Sequence
from typing import Literal

from miyabi_contract import Code, MiyabiError
from miyabi_github.limits import check_text
from miyabi_github.local import issues, pulls, reviews
from miyabi_github.local.store import Store
from miyabi_github.models import ReviewComment, ReviewState


class ByHand:
    def __init__(self, store: Store, login: str) -> None:
        self._store, self._login = store, login

    def edit_issue(self, number: int, *, title: str | None = None, body: str | None = None) -> None:
        check_text(title=title, body=body or "")
        if self._store.allow("PATCH", f"/issues/{number}", {"title": title, "body": body}):
            with self._store.writing(number) as db:
                update = (
                    "UPDATE items SET title = coalesce(?, title), body = coalesce(?, body) WHERE number = ?"
                )
                db.execute(update, (title, body, number))
                db.execute("INSERT INTO edits VALUES (?,?,?)", (number, self._login, self._store.now))
                issues.touch(db, number, self._store.now)

    def set_state(self, number: int, state: Literal["open", "closed"]) -> None:
        """Close or reopen an issue or a pull request."""
        if self._store.allow("PATCH", f"/issues/{number}", {"state": state}):
            with self._store.writing(number) as db:
                same = """SELECT 1 FROM items WHERE state = 'open'
                          AND branch = (SELECT branch FROM items WHERE number = ? AND state = 'closed')"""
                if state == "open" and db.execute(same, (number,)).fetchone():
                    raise MiyabiError(Code.CONFLICT, f"The branch of #{number} has another open pull request")
                issues.set_state(db, number, state, self._store.now)

    def delete_comment(self, comment: int) -> None:
        if self._store.allow("DELETE", f"/issues/comments/{comment}"):
            self._store.change("DELETE FROM comments WHERE id = ?", comment)

    def add_dependency(self, number: int, blocker: int) -> None:
        if self._store.allow("POST", f"/issues/{number}/dependencies/blocked_by", {"issue_id": blocker}):
            with self._store.writing(number, blocker) as db:
                db.execute("INSERT OR IGNORE INTO dependencies VALUES (?,?)", (number, blocker))

    def add_review(
        self, number: int, state: ReviewState, body: str, comments: Sequence[ReviewComment] = ()
    ) -> None:
        if self._store.allow("POST", f"/pulls/{number}/reviews", {"event": state, "body": body}):
            with self._store.writing(number) as db:
                reviews.insert(db, number, self._login, state, body, comments, self._store.now)

    def retarget(self, number: int, base: str) -> None:
        if self._store.allow("PATCH", f"/pulls/{number}", {"base": base}):
            with self._store.writing() as db:
                pulls.row(db, number)
                db.execute("UPDATE items SET base = ? WHERE number = ?", (base, number))
                issues.touch(db, number, self._store.now)
