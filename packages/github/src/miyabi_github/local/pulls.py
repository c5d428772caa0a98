"""Pull requests as rows, kept in step with what people do to their branches."""

import re
from sqlite3 import Connection, Row

from miyabi_github.local import branches, issues
from miyabi_github.missing import no_pull_request
from miyabi_github.models import PullRequest
from miyabi_process import Git

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)
_CODE = re.compile(r"(?<!`)(`++).*?(?<!`)\1(?!`)", re.DOTALL)
_FEW = 10
OPEN = "SELECT * FROM items WHERE branch IS NOT NULL AND state = 'open' ORDER BY number DESC"


def closed_by(body: str) -> set[int]:
    """The issues that a description closes. As on GitHub, quoted code does not count."""
    return {int(number) for number in _CLOSES.findall(_CODE.sub(" ", body))}


def bearing_on(db: Connection, number: int) -> list[Row]:
    """The open pull request with this number, or those that would close the issue with it."""
    query = """SELECT * FROM items WHERE branch IS NOT NULL AND state = 'open'
               AND (number = ? OR (body || ' ') GLOB ?)"""
    found = db.execute(query, (number, f"*#{number}[^0-9]*")).fetchall()
    return [pull for pull in found if pull["number"] == number or number in closed_by(pull["body"])]


def row(db: Connection, number: int) -> Row:
    found: Row = db.execute(
        "SELECT * FROM items WHERE branch IS NOT NULL AND number = ?", (number,)
    ).fetchone()
    if found is None:
        raise no_pull_request(number)
    return found


def model(found: Row, site: str) -> PullRequest:
    url = f"{site}/pull/{found['number']}"
    return PullRequest.model_validate({**found, "author": issues.user(found["author"]), "url": url})


def drift(git: Git, pulls: list[Row]) -> list[tuple[Row, str, str, str | None]]:
    """Those of the open `pulls` that git has overtaken, each with its new head, state and merge commit."""
    if not pulls:
        return []
    # A few branches are quicker to name than to find among all.
    only = {pull[end] for pull in pulls for end in ("branch", "base")} if len(pulls) < _FEW else ()
    tips = branches.tips(git, only=only)
    bases = {pull["base"] for pull in pulls} & tips.keys()
    merged = {base: branches.tips(git, f"--merged={tips[base]}", only=only) for base in bases}
    changes: list[tuple[Row, str, str, str | None]] = []
    for pull in pulls:
        base, tip = tips.get(pull["base"]), tips.get(pull["branch"])
        head = tip or pull["head"]
        if base and (pull["branch"] in merged[pull["base"]] if tip else branches.contains(git, base, head)):
            changes.append((pull, head, "merged", branches.merged_at(git, base, head)))
        elif base and not tip and branches.was_squashed(git, base, head, branches.try_merge(git, base, head)):
            changes.append((pull, head, "merged", base))
        elif not tip or head != pull["head"]:
            changes.append((pull, head, "open" if tip else "closed", None))
    return changes


def apply(db: Connection, pull: Row, head: str, state: str, commit: str | None, now: str) -> None:
    number = pull["number"]
    db.execute(
        "UPDATE items SET head = ?, merge_commit = ?, updated_at = ? WHERE number = ? AND state = 'open'",
        (head, commit, now, number),
    )
    if state != "open":
        issues.set_state(db, number, state, now)
    for closed in closed_by(pull["body"]) if state == "merged" else ():
        if db.execute("SELECT 1 FROM items WHERE number = ? AND branch IS NULL", (closed,)).fetchone():
            issues.set_state(db, closed, "closed", now)
