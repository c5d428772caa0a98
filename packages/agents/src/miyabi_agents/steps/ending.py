"""How an issue's time with us ends: deployed and done, or stopped for a person."""

from typing import Literal

from miyabi_agents.deploy import deploy_merge
from miyabi_agents.lifecycle import Seen
from miyabi_agents.records.parts import Setback
from miyabi_agents.visit import Visit
from miyabi_contract import Code, MiyabiError

# Errors that stop an issue although they are not its fault.
FAILURES = (Code.ENGINE_FAILED, Code.ENGINE_TIMEOUT, Code.DEPLOY_FAILED, Code.OUTCOME_UNKNOWN)


def deploy(visit: Visit, seen: Seen) -> None:
    assert seen.pull is not None
    visit.say("Deploying")
    visit.held.note(visit.record.completed())
    try:
        deploy_merge(visit.project, seen.pull.merge_commit or visit.project.base())
    except MiyabiError as error:
        if error.code in (Code.NETWORK_ERROR, Code.RATE_LIMITED, Code.CONFLICT):
            raise
        return stop(visit, Setback.of(error))
    return visit.held.save(visit.record.deployment_succeeded(), "Deploy")


def finish(visit: Visit, seen: Seen) -> None:
    merged = seen.pull is not None and seen.pull.state == "merged"
    completed = merged or visit.record.merged or (visit.issue.state == "open" and bool(visit.record.children))
    if completed and visit.issue.state == "open":
        # Stored first: after a crash, our own closing must not be taken for a person's.
        visit.held.save(visit.record.completed(), "Close the issue")
        visit.held.check()
        visit.project.forge.close_issue(visit.number)
        visit.issue = visit.issue.but(state="closed")
    visit.held.save(
        visit.record.finished(completed=completed), "Done" if completed else "The issue was closed"
    )


def stop(visit: Visit, setback: Setback, *, closed_pull: int | None = None) -> None:
    state: Literal["blocked", "failed"] = "failed" if setback.error().code in FAILURES else "blocked"
    if closed_pull:
        visit.held.note(visit.record.pull_seen_closed(closed_pull))
    visit.held.save(visit.record.stopped(state, setback), f"{state.capitalize()}: {setback.code}")
