"""The overview: what waits for a person, the backlog by state, spend by day and each engine's record."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice

from miyabi_agents.project import Project
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Cost, total
from miyabi_agents.views.report import engine_records, waiting_for_people
from miyabi_github import Issue, Overview
from miyabi_github.labels import STATES, state_of
from miyabi_web.actions import text_digest
from miyabi_web.readings import Read
from miyabi_web.site import Values, ViewRequest
from miyabi_web.views.records import Records, read_records

_DAYS = 14
# One page of every forge's list.
_LISTED = 50
# A list whose count stays the same may still have a new title in it.
_LIST_LIFE = timedelta(minutes=2)


@dataclass(frozen=True)
class Column:
    """The newest of the `count` issues in a state. `expected` are those that the records had in it."""

    state: str
    count: int
    expected: frozenset[int]
    issues: tuple[Issue, ...]
    read_at: datetime


@dataclass(frozen=True)
class Backlog:
    counts: Overview
    columns: dict[str, Column]


@dataclass(frozen=True)
class Day:
    day: date
    cost: Cost


def overview(request: ViewRequest) -> Values:
    project, records = request.project, read_records(request)
    backlog: Backlog = request.read("backlog", lambda last: _read_backlog(project, records, last))
    everything = [stored.doc for stored in records.stored.values()]
    working = [record for record in everything if record.is_held(project.clock.now())]
    waiting = waiting_for_people(
        [
            record
            for record in everything
            if not record.is_held(project.clock.now()) and _is_current(record, backlog)
        ],
        {pull.number for pull in backlog.counts.pull_requests},
        merges_itself=project.config.merge == "auto",
    )
    today = project.clock.now().date()
    days = [_spent(records, today - timedelta(days=back)) for back in reversed(range(_DAYS))]
    return {
        "counts": backlog.counts,
        "columns": list(backlog.columns.values()),
        "records": records,
        "waiting": waiting,
        "show_all": "all" in request.query,
        "working": {record.issue for record in working},
        "days": days,
        "budget": project.config.budget,
        "engines": engine_records(everything),
        "text_digest": text_digest,
        "jobs": [job for job in request.jobs if job.running or job.error],
    }


def _read_backlog(project: Project, records: Records, last: Backlog | None) -> Read[Backlog]:
    """A state's issues are listed again only when something says that they have changed."""
    forge, now = project.forge, project.clock.now()
    counts, columns, requests = forge.overview(), {}, 1
    sizes = {state: counts.by_state.get(state, 0) for state in STATES if state != "done"}
    for state, count in (*sizes.items(), ("untracked", counts.untracked)):
        if not count:
            continue
        expected = frozenset(number for number, found in records.stored.items() if found.doc.state == state)
        known = last.columns.get(state) if last else None
        life = timedelta() if forge.kind == "local" else _LIST_LIFE
        if known and (known.count, known.expected) == (count, expected) and now - known.read_at < life:
            columns[state] = known
            continue
        listed = islice(forge.issues(label=None if state == "untracked" else f"state:{state}"), _LISTED)
        issues = tuple(issue for issue in listed if state != "untracked" or not state_of(issue.labels))
        columns[state] = Column(state, count, expected, issues, now)
        requests += last is not None
    return Read(Backlog(counts, columns), requests)


def _is_current(record: Record, backlog: Backlog) -> bool:
    """A record is as old as its last run, and people close issues meanwhile."""
    if not record.stop:
        return True
    column = backlog.columns.get(record.state or "")
    if column is None:
        return False
    beyond_the_list = column.count > len(column.issues) > 0 and record.issue < column.issues[-1].number
    return beyond_the_list or any(issue.number == record.issue for issue in column.issues)


def _spent(records: Records, day: date) -> Day:
    ledger = records.ledgers.get(day.isoformat())
    # What a call that is running, or whose worker died, has used so far is only in its issue's record.
    open_calls = (call for call in ledger.calls if not call.settled) if ledger else ()
    recorded = {call.id: call for one in open_calls for call in records.of(one.issue).calls}
    return Day(day, total(recorded.get(call.id, call) for call in (ledger.calls if ledger else ())))
