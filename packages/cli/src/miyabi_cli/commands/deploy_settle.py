from typing import get_args

import click

from miyabi_agents.deploy import Observed, open_target, settle
from miyabi_cli.command import Done, command
from miyabi_cli.commands.deploy_activate import Deployed, report, say
from miyabi_cli.commands.deploy_status import env_option, generation_option
from miyabi_cli.session import Session


@command("deploy settle", result=Deployed, writes=True, pretty=say)
@click.option(
    "--outcome",
    type=click.Choice(get_args(Observed)),
    required=True,
    help="What you saw: the new release runs, something is broken, or nothing changed.",
)
@env_option
@generation_option
def main(session: Session, outcome: Observed, env: str | None, expected_generation: int | None) -> Done:
    """Runs nothing. Look at the environment first, and make sure that the command is no longer running."""
    return report(settle(open_target(session.project, env, expected_generation), outcome))
