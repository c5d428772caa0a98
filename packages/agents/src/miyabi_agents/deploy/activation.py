"""Change what an environment runs: record the intent, run the command, ask for health, record the outcome."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from miyabi_agents.deploy.command import Ran, run_command
from miyabi_agents.deploy.target import Target
from miyabi_agents.records.environment import Action, Deployment, Environment, Observed
from miyabi_agents.records.lease import LEASE_SECONDS, new_lease
from miyabi_contract import Code, Event, MiyabiError, Planned, plain
from miyabi_process import CancelledError
from miyabi_workspace import scratch_workspace

Confirm = Callable[[str], None]
"""Raises unless a person agrees to the question."""
_Complaint = Callable[[], str | None]


def activate(
    target: Target, release: str, confirm: Confirm | None = None, *, again: bool = False
) -> Deployment:
    """`release` is a published commit. If it is already active, only `again` runs the command."""
    target.require_free()
    if target.record.live == release and not again:
        return skipped(target, release, "it is already active")
    return _deploy(target, release, "activate", confirm)


def rollback(target: Target, confirm: Confirm | None = None) -> Deployment:
    target.require_free()
    if (release := target.record.rollback_to) is None:
        raise target.conflict(f"{target.name} has no earlier release to go back to")
    return _deploy(target, release, "rollback", confirm)


def settle(target: Target, observed: Observed) -> Deployment:
    """Record what a person saw of a deployment that was cut off. Nothing is run."""
    held = target.unfinished
    if held is None:
        raise target.conflict(f"{target.name} has no deployment to settle")
    if held.outcome == "running":
        raise target.busy(held)
    reason = f"settled as {observed} after {held.reason}"
    record = target.record.ended(observed, reason, target.project.clock.now())
    return target.write(record, f"Settle generation {held.generation} as {observed}").record.history[-1]


def skipped(target: Target, release: str, reason: str) -> Deployment:
    return Deployment(
        environment=target.name,
        release=release,
        generation=target.record.generation,
        action="activate",
        outcome="skipped",
        reason=reason,
    )


def _deploy(target: Target, release: str, action: Action, confirm: Confirm | None) -> Deployment:
    project, config = target.project, target.config
    if confirm and not config.automatic:
        confirm(
            f"This will {'roll back to' if action == 'rollback' else 'deploy'} {release[:12]} in {target.name}."
        )
    with ExitStack() as stack:
        # Whatever can fail harmlessly comes before the intent, after which any failure holds the environment.
        complaint = _health(target, stack)
        if project.writes.dry_run:
            return _plan(target, release, action)
        folder, fallback = _check_out(target, release, stack), target.record.good[-1:]
        project.cancel.check()
        target = _begin(target, target.record, release, action)
        ran, unhealthy = _carry_out(target, lambda: folder, complaint)
        if not (unhealthy and action == "activate" and fallback and fallback[0] != release):
            target = _finish(target, ran)
            if ran.outcome == "succeeded":
                return target.record.history[-1]
            raise _failed(target, target.record.history[-1], ran)
        # One write ends the failure and begins the rollback, so that nobody can get in between.
        failed = target.record.ended("failed", ran.reason, project.clock.now())
        back = _begin(target, failed, fallback[0], "rollback")
        undone, _ = _carry_out(back, lambda: _check_out(back, fallback[0], stack), complaint)
        raise _failed(_finish(back, undone), failed.history[-1], ran, undone)


def _health(target: Target, stack: ExitStack) -> _Complaint:
    if target.config.health_url is None:
        return lambda: None
    from miyabi_agents.deploy.health import open_health  # httpx is slow to import.

    return stack.enter_context(open_health(target, target.config.health_url)).complaint


def _check_out(target: Target, release: str, stack: ExitStack) -> Path:
    project = target.project
    if not project.mirror.has(release):
        project.mirror.fetch(project.store.ref("releases"))
    return stack.enter_context(scratch_workspace(project.mirror, release, project.workspaces)).path


def _plan(target: Target, release: str, action: Action) -> Deployment:
    writes, config = target.project.writes, target.config
    target = _begin(target, target.record, release, action)
    writes.allow(Planned(kind="command", body=config.command, summary=f"Run in a checkout of {release[:12]}"))
    if config.health_url:
        writes.allow(Planned(kind="request", method="GET", path=config.health_url, summary="Health check"))
    return target.record.history[-1].but(outcome="planned", started_at=None)


def _begin(target: Target, record: Environment, release: str, action: Action) -> Target:
    now, config = target.project.clock.now(), target.config
    # Never renewed: the command may outlive its worker, so the lease covers all the time that it may take.
    lease = new_lease(now, config.timeout + config.health_timeout + LEASE_SECONDS)
    begun = record.begun(target.name, release, action, lease, now)
    return target.write(begun, f"Begin generation {begun.generation}: {action} {release[:12]}")


def _carry_out(target: Target, folder: Callable[[], Path], complaint: _Complaint) -> tuple[Ran, bool]:
    """How it went, and whether it was the health check that failed."""
    emit, release = target.project.emit, target.record.history[-1].release
    ran = Ran("unknown", None, "")
    try:
        emit(Event(event="step", message=f"Deploying {release[:12]} to {target.name}"))
        ran = run_command(target, folder())
        if ran.outcome == "succeeded" and (reason := complaint()):
            return replace(ran, outcome="failed", reason=reason), True
    except (CancelledError, KeyboardInterrupt):
        return replace(ran, outcome="unknown", reason="it was interrupted"), False
    except Exception as error:
        # Left running, it would read as busy for as long as this process lives.
        with suppress(MiyabiError):
            _finish(target, replace(ran, outcome="unknown", reason=f"Miyabi met a {type(error).__name__}"))
        raise
    return ran, False


def _finish(target: Target, ran: Ran) -> Target:
    record, now = target.record, target.project.clock.now()
    record = (
        record.cut_off(ran.reason or "")
        if ran.outcome == "unknown"
        else record.ended(ran.outcome, ran.reason, now)
    )
    try:
        target = target.write(record, f"End generation {record.generation}: {ran.outcome}")
    except (MiyabiError, CancelledError) as error:
        if isinstance(error, MiyabiError) and error.code is Code.CONFLICT:
            raise
        reason = f"its outcome ({ran.outcome}) could not be recorded: {error}"
        raise target.unknown(
            record.history[-1].but(outcome="unknown", reason=reason), output=ran.output
        ) from error
    if ran.outcome == "unknown":
        raise target.unknown(record.history[-1], output=ran.output)
    return target


def _failed(target: Target, deployment: Deployment, ran: Ran, undone: Ran | None = None) -> MiyabiError:
    message = f"Deploying {deployment.release[:12]} to {target.name} failed: {ran.reason}"
    details = {"environment": target.name, "deployment": plain(deployment), "output": ran.output}
    suggestion = None
    if undone:
        back = target.record.history[-1]
        details |= {"rollback": plain(back), "rollbackOutput": undone.output}
        message += (
            f". Rolling back to {back.release[:12]} failed too: {undone.reason}"
            if undone.reason
            else f". It was rolled back to {back.release[:12]}"
        )
    elif deployment.action == "activate" and (good := target.record.rollback_to):
        suggestion = f"Read its output; `miyabi deploy rollback --env {target.name}` restores {good[:12]}."
    return MiyabiError(Code.DEPLOY_FAILED, message, suggestion=suggestion, details=details)
