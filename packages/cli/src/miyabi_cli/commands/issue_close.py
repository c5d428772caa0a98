import click

from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Plannable


class Closed(Plannable):
    number: int
    url: str


@command("issue close", result=Closed, writes=True, pretty=lambda done: f"Closed #{done.number}: {done.url}")
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    """Work on it ends at its next step. Closing it again is no error."""
    issue = session.forge.issue(number)
    if issue.state == "open":
        session.forge.close_issue(number)
    return Done(Closed(number=number, url=issue.url), f"Closed issue #{number}")
