import click

from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.commands.issue_close import Closed
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError


@command("pr close", result=Closed, writes=True, pretty=lambda done: f"Closed #{done.number}: {done.url}")
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    """Its branch stays. If it is one of Miyabi's, its issue is blocked until someone retries it."""
    pull = session.forge.pull_request(number)
    if pull.state == "merged":
        raise MiyabiError(Code.CONFLICT, f"Pull request #{number} is merged", suggestion="Revert it instead.")
    if pull.state == "open":
        session.forge.close_pull_request(number)
    return Done(Closed(number=number, url=pull.url), f"Closed pull request #{number}")
