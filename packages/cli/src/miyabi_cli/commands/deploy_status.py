import click

from miyabi_agents.deploy import EnvironmentStatus, Release, open_target, read_releases
from miyabi_cli.command import Done, command
from miyabi_cli.session import Session
from miyabi_contract import Model, iso, table

_RELEASES = 20

env_option = click.option("--env", metavar="NAME", help="The environment; optional when there is only one.")
generation_option = click.option(
    "--expected-generation",
    type=click.IntRange(min=0),
    metavar="N",
    help="Fail with CONFLICT unless the environment is at this generation.",
)


class DeployStatus(Model):
    """`releases` are the latest, newest first."""

    environments: tuple[EnvironmentStatus, ...]
    releases: tuple[Release, ...]


def _pretty(status: DeployStatus) -> str:
    environments = [
        {
            "environment": found.name,
            "state": found.state,
            "generation": found.generation,
            "release": (found.release or "")[:12],
            "note": found.deployments[0].reason if found.deployments else None,
        }
        for found in status.environments
    ]
    releases = [
        {"release": release.commit[:12], "published": iso(release.published_at), "subject": release.subject}
        for release in status.releases
    ]
    held = [
        f"{found.name} is held until `miyabi deploy settle --env {found.name}` says how its deployment ended."
        for found in status.environments
        if found.state == "unknown"
    ]
    parts = [table(environments) or "No environment is configured.", table(releases) or "No release yet."]
    return "\n\n".join(parts + held)


@command("deploy status", result=DeployStatus, pretty=_pretty)
@env_option
@generation_option
def main(session: Session, env: str | None, expected_generation: int | None) -> Done:
    """Reads the records; it runs no health check. Without --env it shows every environment."""
    project = session.project
    names = list(project.config.deploy) if env is None and expected_generation is None else [env]
    found = tuple(open_target(project, name, expected_generation).status() for name in names)
    status = DeployStatus(environments=found, releases=read_releases(project)[:_RELEASES])
    return Done(
        status, ", ".join(f"{one.name}: {one.state}" for one in found) or "No environment is configured"
    )
