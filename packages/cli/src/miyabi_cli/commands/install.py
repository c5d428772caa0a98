from typing import get_args

import click

from miyabi_cli.command import Done, command
from miyabi_cli.forges import connect, locate
from miyabi_cli.pack.writing import client_option
from miyabi_cli.session import Session
from miyabi_cli.setup.install import Installation, install, pretty
from miyabi_contract import Code, MiyabiError
from miyabi_github import ForgeKind


@command("install", result=Installation, writes=True, pretty=pretty)
@click.option(
    "--forge",
    type=click.Choice(get_args(ForgeKind), case_sensitive=False),
    help="Default: the one that the git remote is on.",
)
@client_option
@click.option("--non-interactive", is_flag=True, help="Fail rather than ask a question.")
def main(session: Session, forge: ForgeKind | None, clients: tuple[str, ...], non_interactive: bool) -> Done:
    """Adds .miyabi.toml, the labels, the agent pack and, on GitHub, a workflow. What is there is kept."""
    if non_interactive:
        session.host = session.host._replace(stdin=None)
    root = session.checkout.root
    location = locate(session, forge)
    # Variables may be left over from another project: they are too little to set this one up on.
    guessed = location.source == "environment" and not (
        forge or session.config.forge or session.git("remote")
    )
    if guessed or location.source == "default":
        raise MiyabiError(Code.NO_REMOTE, f"{root} has no remote on a forge")
    return Done(install(session, location, connect(session, location), clients), "Miyabi is installed")
