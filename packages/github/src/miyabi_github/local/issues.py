"""Issues and their labels as rows."""

import json
from collections.abc import Iterable
from sqlite3 import Connection, Row
from typing import Literal

from miyabi_contract import Model
from miyabi_github.forge import Selection
from miyabi_github.labels import STATES, canonical
from miyabi_github.missing import no_issue
from miyabi_github.models import Comment, Issue, User

PAGE = 500
_SELECT = """
    SELECT *, (SELECT json_group_array(label) FROM labelled WHERE labelled.number = items.number) AS labels
    FROM items WHERE branch IS NULL
"""


class NewIssue(Model):
    title: str
    body: str = ""
    labels: tuple[str, ...] = ()
    state: Literal["open", "closed"] = "open"


def user(login: str) -> User:
    return User(login=login, bot=login.endswith("[bot]"))


def comment(row: Row) -> Comment:
    return Comment.model_validate({**row, "author": user(row["author"])})


def require(db: Connection, number: int) -> None:
    """That `number` is an issue or a pull request."""
    if not db.execute("SELECT 1 FROM items WHERE number = ?", (number,)).fetchone():
        raise no_issue(number)


def read(db: Connection, site: str, number: int) -> Issue:
    if row := db.execute(f"{_SELECT} AND number = ?", (number,)).fetchone():
        return _issue(row, site)
    raise no_issue(number)


def page(db: Connection, site: str, state: Selection, label: str | None, below: int) -> list[Issue]:
    rows = db.execute(
        f"""{_SELECT} AND number < :below AND :state IN (state, 'all') AND (:label IS NULL
            OR EXISTS (SELECT 1 FROM labelled WHERE labelled.number = items.number AND label = :label))
            ORDER BY number DESC LIMIT {PAGE}""",
        {"below": below, "state": state, "label": label and canonical(label)},
    )
    return [_issue(row, site) for row in rows]


def count(db: Connection) -> tuple[int, dict[str, int], int]:
    """Open issues: in all, in each state, and in none."""
    is_open = "branch IS NULL AND state = 'open'"
    tracked = f"FROM items JOIN labelled USING (number) WHERE {is_open} AND label IN ({','.join('?' * len(STATES))})"
    names = [f"state:{state}" for state in STATES]
    total = db.execute(f"SELECT count(*) FROM items WHERE {is_open}").fetchone()[0]
    found = dict(db.execute(f"SELECT label, count(*) {tracked} GROUP BY label", names).fetchall())
    with_state = db.execute(f"SELECT count(DISTINCT number) {tracked}", names).fetchone()[0]
    return total, {state: found.get(f"state:{state}", 0) for state in STATES}, total - with_state


def insert(db: Connection, new: NewIssue, author: str, now: str) -> int:
    number: int = (
        db.execute(
            "INSERT INTO items (title, body, state, author, created_at, updated_at, closed_at) VALUES (?,?,?,?,?,?,?)",
            (new.title, new.body, new.state, author, now, now, now if new.state == "closed" else None),
        ).lastrowid
        or 0
    )
    add_labels(db, number, new.labels, author, now)
    return number


def set_state(db: Connection, number: int, state: str, now: str) -> None:
    db.execute(
        """UPDATE items SET state = ?, updated_at = ?, closed_at = ?
           WHERE number = ? AND state NOT IN (?, 'merged')""",
        (state, now, None if state == "open" else now, number, state),
    )


def add_labels(db: Connection, number: int, labels: Iterable[str], actor: str, now: str) -> None:
    for label in map(canonical, labels):
        db.execute("INSERT OR IGNORE INTO labels (name) VALUES (?)", (label,))
        spelled = "INSERT OR IGNORE INTO labelled SELECT ?, name FROM labels WHERE name = ?"
        if db.execute(spelled, (number, label)).rowcount:
            _note(db, number, label, True, actor, now)


def remove_label(db: Connection, number: int, label: str, actor: str, now: str) -> None:
    if db.execute("DELETE FROM labelled WHERE number = ? AND label = ?", (number, canonical(label))).rowcount:
        _note(db, number, canonical(label), False, actor, now)


def touch(db: Connection, number: int, now: str) -> None:
    db.execute("UPDATE items SET updated_at = ? WHERE number = ? AND updated_at != ?", (now, number, now))


def _note(db: Connection, number: int, label: str, added: bool, actor: str, now: str) -> None:
    db.execute("INSERT INTO label_events VALUES (NULL,?,?,?,?,?)", (number, label, added, actor, now))
    touch(db, number, now)


def _issue(row: Row, site: str) -> Issue:
    derived = {"labels": json.loads(row["labels"]), "author": user(row["author"])}
    return Issue.model_validate({**row, **derived, "url": f"{site}/issues/{row['number']}"})
