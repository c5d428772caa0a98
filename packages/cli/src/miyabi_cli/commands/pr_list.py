from collections.abc import Iterable
from itertools import islice

import click

from miyabi_agents.records.names import issue_of
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Model, table
from miyabi_github import Selection


class PullRow(Model):
    """`issue` is the issue that Miyabi made the branch for, and null for any other branch."""

    number: int
    title: str
    url: str
    branch: str
    draft: bool
    issue: int | None


def _pretty(rows: Iterable[PullRow]) -> str:
    shown = [
        {"pull": f"#{row.number}", "branch": row.branch, "title": "(draft) " * row.draft + row.title}
        for row in rows
    ]
    return table(shown) or "No pull requests match."


@command("pr list", result=list[PullRow], pretty=_pretty)
@click.option(
    "--state",
    type=click.Choice(["open", "closed", "all"], case_sensitive=False),
    default="open",
    show_default=True,
    help="Closed ones include the merged.",
)
@click.option("--limit", type=NUMBER, metavar="N", help="List at most N pull requests.")
def main(session: Session, state: Selection, limit: int | None) -> Done:
    rows = (PullRow(**dict(pull), issue=issue_of(pull)) for pull in session.forge.pull_requests(state))
    return Done(islice(rows, limit), "Pull requests listed")
