"""Deploy a merge with nobody watching: each commit at most once, and never backwards."""

from collections.abc import Sequence

from miyabi_agents.deploy.activation import activate, skipped
from miyabi_agents.deploy.releases import publish
from miyabi_agents.deploy.target import Target, open_target
from miyabi_agents.project import Project
from miyabi_agents.records.environment import Deployment
from miyabi_contract import Code, MiyabiError


def deploy_merge(
    project: Project, commit: str, *, environments: Sequence[str] | None = None
) -> tuple[Deployment, ...]:
    """Publish and activate `commit` in `environments`, by default the automatic ones. Asks nobody.

    They go in order, and the first that does not get there raises, so staging can guard production.
    `CONFLICT` is worth trying again later; `DEPLOY_FAILED` and `OUTCOME_UNKNOWN` need a person.
    """
    if environments is None:
        environments = [name for name, config in project.config.deploy.items() if config.automatic]
    if environments and not project.mirror.has(commit):
        project.base()
    return tuple(_bring_to(project, name, commit) for name in environments)


def _bring_to(project: Project, name: str, commit: str) -> Deployment:
    if done := _already_there(open_target(project, name), commit):
        return done
    release, _ = publish(project, commit)
    # The checks took a while, so the decision is made again on the reading that the write will compare.
    target = open_target(project, name)
    return _already_there(target, release.commit) or activate(target, release.commit)


def _already_there(target: Target, commit: str) -> Deployment | None:
    """What to report if nothing is owed; raises if deploying is not allowed."""
    record, project = target.record, target.project
    if record.tried.get(commit):
        return skipped(target, commit, "it has been deployed before")
    newest = record.good[-1] if record.good else None
    if newest and not project.mirror.has(newest):
        project.mirror.fetch(project.store.ref("releases"))
    if newest and project.mirror.is_ancestor(commit, newest):
        return skipped(target, commit, f"{newest[:12]} includes it and has been deployed")
    target.require_free()
    if commit in record.tried:
        raise MiyabiError(
            Code.DEPLOY_FAILED,
            f"{commit[:12]} failed in {target.name} before, and is not tried again unasked",
            suggestion=f"To try again, run `miyabi deploy activate --env {target.name} --release {commit[:12]}`.",
            details={"environment": target.name},
        )
    if (
        newest
        and not project.mirror.is_ancestor(newest, commit)
        and _time(project, newest) >= _time(project, commit)
    ):
        raise target.conflict(
            f"{target.name} has {newest[:12]}, a later release from another line of history"
        )
    return None


def _time(project: Project, commit: str) -> int:
    return int(project.mirror.git("log", "-1", "--no-show-signature", "--format=%ct", commit))
