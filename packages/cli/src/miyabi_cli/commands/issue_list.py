from collections.abc import Iterable
from itertools import islice
from typing import cast, get_args

import click

from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Model, table
from miyabi_github import Issue, Selection
from miyabi_github.labels import STATES, state_of, values


class IssueRow(Model):
    """`state` is the lifecycle state that the labels give, or else `open` or `closed`."""

    number: int
    title: str
    state: str
    labels: tuple[str, ...]
    url: str


def _pretty(rows: Iterable[IssueRow]) -> str:
    """The title comes last, so that a long one wraps only its own row."""
    shown = [
        {
            "issue": f"#{row.number}",
            "state": row.state,
            "type": values(row.labels, "type"),
            "priority": values(row.labels, "priority"),
            "title": row.title,
        }
        for row in rows
    ]
    return table(shown) or "No issues match."


@command("issue list", result=list[IssueRow], pretty=_pretty)
@click.option(
    "--state",
    type=click.Choice(["open", "closed", "all", *STATES], case_sensitive=False),
    default="open",
    show_default=True,
    help="Open, closed or all issues, or those in one lifecycle state.",
)
@click.option(
    "--ready", is_flag=True, help="Only approved issues that can be worked on now, most urgent first."
)
@click.option("--limit", type=NUMBER, metavar="N", help="List at most N issues.")
def main(session: Session, state: str, ready: bool, limit: int | None) -> Done:
    """With --format ndjson, issues are written as their pages arrive."""
    issues: Iterable[Issue]
    if ready:
        from miyabi_agents.unattended.schedule import ready_issues

        issues = (
            issue for issue in ready_issues(session.project) if state in ("all", issue.state, _state(issue))
        )
    elif state in get_args(Selection):
        issues = session.forge.issues(cast(Selection, state))
    else:
        # Merging closes an issue, so that is where most `done` ones are.
        labelled = session.forge.issues("all" if state == "done" else "open", f"state:{state}")
        issues = (issue for issue in labelled if _state(issue) == state)
    rows = (
        IssueRow(
            number=issue.number, title=issue.title, state=_state(issue), labels=issue.labels, url=issue.url
        )
        for issue in issues
    )
    return Done(islice(rows, limit), "Issues listed")


def _state(issue: Issue) -> str:
    return state_of(issue.labels) or issue.state
