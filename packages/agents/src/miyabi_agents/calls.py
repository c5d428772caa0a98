"""Call an engine within the budget, and keep what it cost and said."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from miyabi_agents.project import Project
from miyabi_agents.records import budget
from miyabi_agents.records.lease import new_lease
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Call
from miyabi_agents.visit import Visit
from miyabi_contract import Code, MiyabiError, Planned, iso
from miyabi_engines import Engine, EngineError, Reply, Role, Task, settings_for
from miyabi_gate import Prepared
from miyabi_workspace import Runner

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

_DEFAULT_REST = timedelta(minutes=5)
_START_UP = timedelta(seconds=30)


class DryRunEndedError(Exception):
    """A dry run has reached an engine call, beyond which nothing can be known."""


def ask(visit: Visit, role: Role, prompt: str, workspace: Path, model: type[M]) -> M:
    def invoke(engine: Engine, task: Task) -> tuple[M, Reply]:
        answer = engine.ask(task, workspace, model)
        return answer.value, answer.reply

    return _call(visit, role, prompt, invoke)


def edit(visit: Visit, prompt: str, workspace: Prepared) -> str:
    """One attempt. It is counted in the save that precedes the call, so that no crash can lose it."""

    def invoke(engine: Engine, task: Task) -> tuple[str, Reply]:
        reply = engine.edit(task, workspace.path)
        return visit.project.scrubbed(reply.text), reply

    return _call(visit, "code", prompt, invoke, workspace.runner)


def plan_call(project: Project, role: Role, issue: int) -> bool:
    """Whether the call may be made. A dry run notes it instead."""
    name = project.engine(role).name
    return project.writes.allow(Planned(kind="engine", summary=f"{role} #{issue} with {name}"))


def rehearse(visit: Visit, role: Role) -> None:
    """End a dry run at a call whose workspace would have to be set up first."""
    _reserve(visit, role, visit.project.engine(role))
    plan_call(visit.project, role, visit.number)
    raise DryRunEndedError


def transcript_path(project: Project, call: Call) -> Path:
    return project.state / "transcripts" / str(call.issue) / f"{call.id}.txt"


def _call(
    visit: Visit,
    role: Role,
    prompt: str,
    invoke: Callable[[Engine, Task], tuple[T, Reply]],
    runner: Runner | None = None,
) -> T:
    project = visit.project
    engine = project.engine(role, visit.held.cancel, runner)
    call = _reserve(visit, role, engine)
    if not plan_call(project, role, visit.number):
        raise DryRunEndedError
    record = visit.record.attempt_begun() if role == "code" else visit.record
    visit.held.save(record.call_begun(call), f"Call {engine.name} to {role}")
    attempt = visit.record.round.attempts if visit.record.round else 1
    reply, cut_off = None, True
    try:
        value, reply = invoke(
            engine, Task(role, prompt, visit.number, max(attempt, 1), call.reserved or None)
        )
        cut_off = False
        return value
    except EngineError as error:
        reply, error.message = error.reply, project.scrubbed(error.message)
        # Prices come at a call's end, so one that got going and then died has spent what we cannot know.
        got_going = error.code is Code.ENGINE_FAILED and project.clock.now() - call.at > _START_UP
        cut_off = reply.usd is None and (got_going or error.code is Code.ENGINE_TIMEOUT)
        if error.code is Code.ENGINE_RATE_LIMITED:
            until = error.reset_at or project.clock.now() + _DEFAULT_REST
            budget.rest(project.store, engine.name, until)
            error.details["resetAt"] = iso(until)
        raise
    finally:
        _settle(visit, call, prompt, reply, cut_off=cut_off)


def _reserve(visit: Visit, role: Role, engine: Engine) -> Call:
    project, record, limits = visit.project, visit.record, visit.project.config.budget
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
            issue=visit.number,
            root=record.root,
            role=role,
            engine=engine.name,
            at=now,
            reserved=wanted,
        )
        try:
            return budget.reserve(project.store, limits, call, earlier, new_lease(now, longest))
        except budget.ReservedElsewhereError:
            visit.say("Waiting for budget that other running calls have reserved")
            project.clock.sleep(2, visit.held.cancel)


def _settle(visit: Visit, call: Call, prompt: str, reply: Reply | None, *, cut_off: bool) -> None:
    """The reservation of a call that was cut off stays spent."""
    if reply and not cut_off:
        call = call.answered(reply)
    visit.held.note(visit.record.call_ended(call))
    path = transcript_path(visit.project, call)
    path.parent.mkdir(parents=True, exist_ok=True)
    said = (reply.transcript or reply.text) if reply else "(cut off)"
    path.write_text(f"{prompt}\n\n--- {call.engine} ---\n\n{said}", encoding="utf-8", errors="replace")
    # Finished work must not be lost to an outage here; an unsettled entry only errs on the side of spent.
    with suppress(MiyabiError):
        budget.settle(visit.project.store, call)
