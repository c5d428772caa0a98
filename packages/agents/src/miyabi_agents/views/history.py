"""Read from the records one issue's history, and the work that is in progress now."""

from miyabi_agents.calls import transcript_path
from miyabi_agents.project import Project
from miyabi_agents.records.budget import spent_today
from miyabi_agents.records.held import RELEASE, RENEW, TAKE
from miyabi_agents.records.lookup import issue_record, with_latest_calls
from miyabi_agents.records.names import record_name
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Call, Cost, total
from miyabi_contract import Model, Timestamp
from miyabi_github.labels import State

_TRANSCRIPT_TAIL = 8000


class LoggedStep(Model):
    at: Timestamp
    message: str


class LoggedCall(Call):
    """`transcript` is the end of the file at `transcriptPath`; both are null if another machine made the call."""

    transcript: str | None
    transcript_path: str | None


class IssueHistory(Model):
    """`cost` includes the sub-issues, which share the budget."""

    issue: int
    state: State | None
    stop: Setback | None
    steps: tuple[LoggedStep, ...]
    calls: tuple[LoggedCall, ...]
    cost: Cost


def issue_history(project: Project, number: int) -> IssueHistory:
    project.forge.issue(number)
    stored = project.store.read(record_name(number), Record)
    record = with_latest_calls(project.store, stored.doc) if stored else Record(issue=number)
    children = (issue_record(project.store, child) for child in record.children)
    return IssueHistory(
        issue=number,
        state=record.state,
        stop=record.stop,
        steps=logged_steps(project, stored.sha) if stored else (),
        calls=tuple(_with_transcript(project, call) for call in record.calls),
        cost=total([*record.calls, *(call for child in children if child for call in child.calls)]),
    )


def logged_steps(project: Project, version: str) -> tuple[LoggedStep, ...]:
    """What led to a version of a record, oldest first, without the upkeep of its lease."""
    entries = (one for one in project.store.history(version) if one.message not in (TAKE, RENEW, RELEASE))
    return tuple(LoggedStep(at=one.at, message=one.message) for one in entries)


def _with_transcript(project: Project, call: Call) -> LoggedCall:
    path = transcript_path(project, call)
    text = path.read_text(encoding="utf-8")[-_TRANSCRIPT_TAIL:] if path.exists() else None
    return LoggedCall(**dict(call), transcript=text, transcript_path=None if text is None else str(path))


class InFlight(Model):
    issue: int
    state: State | None
    attempts: int
    cost: Cost


class Activity(Model):
    """What workers on any machine hold right now, and today's spend beside its limit."""

    in_flight: tuple[InFlight, ...]
    spent_today: Cost
    per_day: float


def activity(project: Project) -> Activity:
    records = (stored.doc for stored in project.store.read_all("issues", Record).values())
    held = sorted((r for r in records if r.is_held(project.clock.now())), key=lambda r: r.issue)
    return Activity(
        in_flight=tuple(
            InFlight(
                issue=r.issue,
                state=r.state,
                attempts=r.round.attempts if r.round else 0,
                cost=total(with_latest_calls(project.store, r).calls),
            )
            for r in held
        ),
        spent_today=spent_today(project.store),
        per_day=project.config.budget.per_day,
    )
