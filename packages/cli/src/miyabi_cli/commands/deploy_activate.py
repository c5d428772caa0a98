import click

from miyabi_agents.deploy import Deployment, activate, find_release, open_target
from miyabi_cli.command import Done, command
from miyabi_cli.commands.deploy_status import env_option, generation_option
from miyabi_cli.session import Session
from miyabi_contract import Plannable


class Deployed(Plannable):
    deployment: Deployment


def say(result: Deployed) -> str:
    done = result.deployment
    text = (
        f"{done.environment}, generation {done.generation}: {done.action} {done.release[:12]} {done.outcome}"
    )
    return f"{text} ({done.reason})" if done.reason else text


def report(deployment: Deployment) -> Done:
    result = Deployed(deployment=deployment)
    return Done(result, say(result))


@command("deploy activate", result=Deployed, writes=True, pretty=say)
@click.option("--release", metavar="REVISION", help="Default: the release published last.")
@click.option("--again", is_flag=True, help="Run the command even if the release is already active.")
@env_option
@generation_option
def main(
    session: Session, release: str | None, again: bool, env: str | None, expected_generation: int | None
) -> Done:
    """A failed health check rolls back. An environment that is not automatic needs --yes."""
    target = open_target(session.project, env, expected_generation)
    return report(
        activate(target, find_release(session.project, release).commit, session.confirm, again=again)
    )
