from miyabi_agents.deploy import open_target, rollback
from miyabi_cli.command import Done, command
from miyabi_cli.commands.deploy_activate import Deployed, report, say
from miyabi_cli.commands.deploy_status import env_option, generation_option
from miyabi_cli.session import Session


@command("deploy rollback", result=Deployed, writes=True, pretty=say)
@env_option
@generation_option
def main(session: Session, env: str | None, expected_generation: int | None) -> Done:
    """Each rollback goes one release further back; after a failure, to the last good one.

    An environment that is not automatic needs --yes.
    """
    return report(rollback(open_target(session.project, env, expected_generation), session.confirm))
