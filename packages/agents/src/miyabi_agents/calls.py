"""Call an engine within the budget, and store the call's cost and transcript."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from miyabi_agents.context import IssueContext
from miyabi_agents.project import Project
from miyabi_agents.records import budget
from miyabi_agents.records.lease import new_lease
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Call
from miyabi_contract import Code, MiyabiError, Planned, iso
from miyabi_engines import Engine, EngineError, Reply, Role, Task, settings_for
from miyabi_gate import Prepared
from miyabi_workspace import Runner

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

_DEFAULT_PAUSE = timedelta(minutes=5)
_START_UP = timedelta(seconds=30)


class DryRunEndedError(Exception):
    """A dry run has reached an engine call, beyond which nothing can be known."""


def ask(context: IssueContext, role: Role, prompt: str, workspace: Path, model: type[M]) -> M:
    def invoke(engine: Engine, task: Task) -> tuple[M, Reply]:
        answer = engine.ask(task, workspace, model)
        return answer.value, answer.reply

    return _call(context, role, prompt, invoke)


def edit(context: IssueContext, prompt: str, workspace: Prepared) -> str:
    """One attempt. It is counted in the save that precedes the call, so that no crash can lose it."""

    def invoke(engine: Engine, task: Task) -> tuple[str, Reply]:
        reply = engine.edit(task, workspace.path)
        return context.project.scrubbed(reply.text), reply

    return _call(context, "code", prompt, invoke, workspace.runner)


def plan_call(project: Project, role: Role, issue: int) -> bool:
    """Whether the call may be made. A dry run notes it instead."""
    name = project.engine(role).name
    return project.writes.allow(Planned(kind="engine", summary=f"{role} #{issue} with {name}"))


def end_dry_run(context: IssueContext, role: Role) -> None:
    """End a dry run at a call whose workspace would have to be set up first."""
    _reserve(context, role, context.project.engine(role))
    plan_call(context.project, role, context.number)
    raise DryRunEndedError


def transcript_path(project: Project, call: Call) -> Path:
    return project.state / "transcripts" / str(call.issue) / f"{call.id}.txt"


def _call(
    context: IssueContext,
    role: Role,
    prompt: str,
    invoke: Callable[[Engine, Task], tuple[T, Reply]],
    runner: Runner | None = None,
) -> T:
    project = context.project
    engine = project.engine(role, context.held.cancel, runner)
    call = _reserve(context, role, engine)
    if not plan_call(project, role, context.number):
        raise DryRunEndedError
    record = context.record.attempt_begun() if role == "code" else context.record
    context.held.save(record.call_begun(call), f"Call {engine.name} to {role}")
    attempt = context.record.round.attempts if context.record.round else 1
    reply, cut_off = None, True
    try:
        value, reply = invoke(
            engine, Task(role, prompt, context.number, max(attempt, 1), call.reserved or None)
        )
        cut_off = False
        return value
    except EngineError as error:
        reply, error.message = error.reply, project.scrubbed(error.message)
        # Prices come at a call's end, so one that got going and then died has spent what we cannot know.
        got_going = error.code is Code.ENGINE_FAILED and project.clock.now() - call.at > _START_UP
        cut_off = reply.usd is None and (got_going or error.code is Code.ENGINE_TIMEOUT)
        if error.code is Code.ENGINE_RATE_LIMITED:
            until = error.reset_at or project.clock.now() + _DEFAULT_PAUSE
            budget.pause_engine(project.store, engine.name, until)
            error.details["resetAt"] = iso(until)
        raise
    finally:
        _end_call(context, call, prompt, reply, cut_off=cut_off)


def _reserve(context: IssueContext, role: Role, engine: Engine) -> Call:
    project, record, limits = context.project, context.record, context.project.config.budget
    wanted = limits.call_cap if engine.paid else 0
    # An answer may be asked for twice.
    longest = 2 * settings_for(project.config.engine, role).timeout
    while True:
        now, earlier = project.clock.now(), list(record.calls)
        if record.parent:
            earlier += [
                call
                for other in project.store.read_all("issues", Record).values()
                for call in other.doc.calls
            ]
        call = Call(
            id=secrets.token_hex(6),
            issue=context.number,
            root=record.root,
            role=role,
            engine=engine.name,
            at=now,
            reserved=wanted,
        )
        try:
            return budget.reserve(project.store, limits, call, earlier, new_lease(now, longest))
        except budget.ReservedElsewhereError:
            context.say("Waiting for budget that other running calls have reserved")
            project.clock.sleep(2, context.held.cancel)


def _end_call(context: IssueContext, call: Call, prompt: str, reply: Reply | None, *, cut_off: bool) -> None:
    """The reservation of a call that was cut off stays spent."""
    if reply and not cut_off:
        call = call.answered(reply)
    context.held.note(context.record.call_ended(call))
    path = transcript_path(context.project, call)
    path.parent.mkdir(parents=True, exist_ok=True)
    said = (reply.transcript or reply.text) if reply else "(cut off)"
    path.write_text(f"{prompt}\n\n--- {call.engine} ---\n\n{said}", encoding="utf-8", errors="replace")
    # Finished work must not be lost to an outage here; a reservation left open only counts as spent.
    with suppress(MiyabiError):
        budget.charge(context.project.store, call)
