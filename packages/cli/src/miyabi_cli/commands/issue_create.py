import click

from miyabi_cli.command import Done, command
from miyabi_cli.posting import create_issue, labels_of, title_of
from miyabi_cli.session import Session
from miyabi_contract import Plannable
from miyabi_github.labels import state_of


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
    title, names = title_of(title), labels_of(labels)
    issue = create_issue(session, title, body, names if state_of(names) else [*names, "state:pending"])
    return Done(CreatedIssue(number=issue.number, url=issue.url), f"Created issue #{issue.number}")
