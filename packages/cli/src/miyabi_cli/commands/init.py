from typing import get_args

import click

from miyabi_cli.command import Done, command
from miyabi_cli.pack.writing import client_option
from miyabi_cli.session import Session
from miyabi_cli.setup.init import init
from miyabi_cli.setup.install import Installation, pretty
from miyabi_github import ForgeKind


@command("init", result=Installation, writes=True, pretty=pretty)
@click.argument("name")
@click.option("--private", is_flag=True, help="Make the repository private.")
@click.option(
    "--forge",
    type=click.Choice(get_args(ForgeKind), case_sensitive=False),
    help="Default: github. For gitea, set GITEA_URL.",
)
@client_option
def main(
    session: Session, name: str, private: bool, forge: ForgeKind | None, clients: tuple[str, ...]
) -> Done:
    """NAME names the folder and the repository; --repo puts it under an organisation.

    If it stops halfway, run it again.
    """
    return Done(init(session, name, forge, private, clients), f"Project {name} is ready")
