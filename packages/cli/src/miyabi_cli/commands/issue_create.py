from datetime import datetime, timedelta
from itertools import islice

import click

from miyabi_cli.command import Done, command
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable
from miyabi_github import Forge, Issue, ListLag, write_once
from miyabi_github.labels import canonical, state_of

_CLOCK_SKEW = timedelta(minutes=1)


class CreatedIssue(Plannable):
    number: int
    url: str


@command(
    "issue create",
    result=CreatedIssue,
    writes=True,
    pretty=lambda made: f"Created #{made.number}: {made.url}",
)
@click.option("--title", required=True, help="One line.")
@click.option("--body", default="", help="Markdown.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="A label to add; repeat for more.")
def main(session: Session, title: str, body: str, labels: tuple[str, ...]) -> Done:
    """It gets the label state:pending, unless --label names another state."""
    title = " ".join(title.split())
    if not title:
        raise MiyabiError(Code.INVALID_FLAG_VALUE, "The title is empty", param="--title")
    names = [canonical(label.strip()) for label in labels]
    if not state_of(names):
        names.append("state:pending")
    forge, host = session.forge, session.host
    started = host.clock.now()
    issue = write_once(
        lambda: forge.create_issue(title, body, names),
        lambda: _find(forge, title, body, started),
        ListLag(forge.settle_seconds, host.clock, host.cancel, session.emit),
        suggestion="Look for it with `miyabi issue list` before you create it again.",
    )
    return Done(CreatedIssue(number=issue.number, url=issue.url), f"Created issue #{issue.number}")


def _find(forge: Forge, title: str, body: str, started: datetime) -> Issue | None:
    """The issue that a request with no answer made."""
    for issue in islice(forge.issues("all"), 50):
        ours = issue.created_at >= started - _CLOCK_SKEW and issue.author == forge.viewer()
        if ours and (issue.title, issue.body.strip()) == (title, body.strip()):
            return issue
    return None
