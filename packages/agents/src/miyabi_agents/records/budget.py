"""Each day's ledger: reserve before an engine call, charge what it cost after it.

Every worker reserves by a compare-and-set on the same document, so together they cannot overspend.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Self

from miyabi_agents.config import BudgetConfig
from miyabi_agents.records.document import Document
from miyabi_agents.records.lease import Lease
from miyabi_agents.records.spend import Call, Cost, total
from miyabi_agents.records.store import Store
from miyabi_contract import Code, MiyabiError, Timestamp, iso

_LONGEST_PAUSE_DAYS = 8


class Ledger(Document):
    """`running` has a lease for each call in progress; `resting` says until when an engine is at its limit."""

    format: int = 2
    calls: tuple[Call, ...] = ()
    running: dict[str, Lease] = {}  # noqa: RUF012 - pydantic copies defaults
    resting: dict[str, Timestamp] = {}  # noqa: RUF012

    def call_begun(self, call: Call, lease: Lease) -> Self:
        return self._with(calls=(*self.calls, call), running={**self.running, call.id: lease})

    def call_ended(self, call: Call) -> Self:
        return self._with(
            calls=tuple(call if entry.id == call.id else entry for entry in self.calls),
            running={key: lease for key, lease in self.running.items() if key != call.id},
        )

    def engine_limited(self, engine: str, until: datetime) -> Self:
        return self._with(resting={**self.resting, engine: until})


class ReservedElsewhereError(Exception):
    """The money is not spent, only held by calls that are still running."""


def day(moment: datetime) -> str:
    return f"budget/{moment.astimezone(UTC):%Y-%m-%d}"


def spent_today(store: Store) -> Cost:
    stored = store.read(day(store.clock.now()), Ledger)
    return total(stored.doc.calls if stored else ())


def reserve(store: Store, limits: BudgetConfig, call: Call, earlier: Sequence[Call], lease: Lease) -> Call:
    """Enter `call`, its reservation cut to what is left. `earlier` are the calls of its root's family."""

    def enter(ledger: Ledger | None) -> Ledger:
        ledger = ledger or Ledger()
        if (until := ledger.resting.get(call.engine)) and until > call.at:
            raise MiyabiError(
                Code.ENGINE_RATE_LIMITED,
                f"The engine {call.engine} is at its usage limit until {iso(until)}",
                details={"resetAt": iso(until)},
            )
        return ledger.call_begun(call.but(reserved=_grant(ledger, limits, call, earlier)), lease)

    return store.update(day(call.at), Ledger, enter, f"Reserve for #{call.issue}").doc.calls[-1]


def charge(store: Store, call: Call) -> None:
    def close(ledger: Ledger | None) -> Ledger:
        return (ledger or Ledger()).call_ended(call)

    store.update(day(call.at), Ledger, close, f"Charge for #{call.issue}")


def pause_engine(store: Store, engine: str, until: datetime) -> None:
    """Stop every worker from calling `engine` before `until`. It goes in each day's ledger, which they read anyway."""

    def mark(ledger: Ledger | None) -> Ledger:
        return (ledger or Ledger()).engine_limited(engine, until)

    moments = (store.clock.now() + timedelta(days=ahead) for ahead in range(_LONGEST_PAUSE_DAYS))
    for name in (day(moment) for moment in moments if day(moment) <= day(until)):
        store.update(name, Ledger, mark, f"Pause {engine}")


def _grant(ledger: Ledger, limits: BudgetConfig, call: Call, earlier: Sequence[Call]) -> float:
    tomorrow = datetime.combine(call.at.date() + timedelta(days=1), time(), UTC)
    if len(ledger.calls) >= limits.calls_per_day:
        raise _exceeded(
            f"All {limits.calls_per_day} of today's engine calls are used", "calls_per_day", tomorrow
        )
    family = {entry.id: entry for entry in (*earlier, *ledger.calls) if entry.root == call.root}.values()
    # We hold the issue, so an unfinished call for the same issue is over, whatever its lease says.
    running = [
        entry
        for entry in ledger.calls
        if entry.issue != call.issue
        and entry.id in ledger.running
        and ledger.running[entry.id].holds(call.at)
    ]
    issue_left = limits.per_issue - sum(entry.charged for entry in family)
    day_left = limits.per_day - sum(entry.charged for entry in ledger.calls)
    issue_free = issue_left + sum(entry.reserved for entry in running if entry.root == call.root)
    day_free = day_left + sum(entry.reserved for entry in running)
    if round(issue_free, 6) <= 0:
        raise _exceeded(f"#{call.root} has used its budget of ${limits.per_issue:g}", "per_issue")
    if round(day_free, 6) <= 0:
        raise _exceeded(f"Today's budget of ${limits.per_day:g} is used", "per_day", tomorrow)
    wanted = min(call.reserved, issue_free, day_free)
    if round(wanted - min(issue_left, day_left), 6) > 0:
        raise ReservedElsewhereError
    return wanted


def _exceeded(message: str, limit: str, reset_at: datetime | None = None) -> MiyabiError:
    then = ", or wait for the next day (UTC)" if reset_at else ", then run `miyabi run N --retry`"
    return MiyabiError(
        Code.BUDGET_EXCEEDED,
        message,
        suggestion=f"Raise budget.{limit} in .miyabi.toml{then}.",
        param=f"budget.{limit}",
        details={"resetAt": iso(reset_at)} if reset_at else {},
    )
