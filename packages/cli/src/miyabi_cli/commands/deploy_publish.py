import click

from miyabi_agents.deploy import Release, open_target, publish
from miyabi_cli.command import Done, command
from miyabi_cli.commands.deploy_status import env_option, generation_option
from miyabi_cli.session import Session
from miyabi_contract import Plannable


class Published(Plannable):
    """`created` is false if the commit already was a release, and in a dry run."""

    release: Release
    created: bool


def _say(done: Published) -> str:
    short = done.release.commit[:12]
    return f"Published {short}" if done.created else f"{short} is already a release"


@command("deploy publish", result=Published, writes=True, pretty=_say)
@click.option("--commit", metavar="REVISION", help="Default: the tip of the default branch.")
@env_option
@generation_option
def main(session: Session, commit: str | None, env: str | None, expected_generation: int | None) -> Done:
    """Runs every check in a fresh checkout, and deploys nothing.

    A release serves all environments, so here --env and --expected-generation are only a precondition.
    """
    if env is not None or expected_generation is not None:
        open_target(session.project, env, expected_generation)
    release, created = publish(session.project, commit)
    done = Published(release=release, created=created and not session.writes.dry_run)
    return Done(done, _say(done))
