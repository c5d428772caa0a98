import click

from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.posting import Commented, comment_on
from miyabi_cli.session import Session


@command("issue comment", result=Commented, writes=True, pretty=lambda done: f"Commented on #{done.number}")
@click.argument("number", type=NUMBER)
@click.option("--body", required=True, help="Markdown.")
def main(session: Session, number: int, body: str) -> Done:
    """It is yours, so one that starts with /miyabi is a command, which the next `run` or `auto` obeys."""
    return comment_on(session, session.forge.issue(number).number, body)
