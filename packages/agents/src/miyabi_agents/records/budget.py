"""Each day's ledger: reserve before an engine call, charge what it cost after it.

Every worker reserves by a compare-and-set on the same document, so together they cannot overspend.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Self

from miyabi_agents.config import BudgetConfig
from miyabi_agents.records.document import Document
from miyabi_agents.records.lease import Lease
from miyabi_agents.records.lookup import any_record, with_latest_calls
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Call, Cost, total
from miyabi_agents.records.store import Store
from miyabi_contract import Code, MiyabiError, Timestamp, iso

_LONGEST_PAUSE_DAYS = 8


class Ledger(Document):
    """`running` has a lease for each call in progress; `resting` says until when an engine is at its limit."""

    format: int = 3
    calls: tuple[Call, ...] = ()
    running: dict[str, Lease] = {}  # noqa: RUF012 - pydantic copies defaults
    resting: dict[str, Timestamp] = {}  # noqa: RUF012

    def call_begun(self, call: Call, lease: Lease) -> Self:
        return self._with(calls=(*self.calls, call), running={**self.running, call.id: lease})

    def reconciled(self, record: Record, name: str) -> Self:
        """With the issue's calls of the day `name` as its record has them.

        Only the issue's holder does this, between calls, so a running one that the record lacks never began.
        """
        recorded = {call.id: call for call in record.calls if day(call.at) == name}
        ours = {call.id for call in self.calls if call.issue == record.issue}
        never_begun = (ours & self.running.keys()) - recorded.keys()
        entered = {call.id: call for call in self.calls if call.id not in never_begun} | recorded
        running = {key: lease for key, lease in self.running.items() if key not in ours}
        return self._with(calls=tuple(entered.values()), running=running)

    def abandoned(self, now: datetime) -> list[Call]:
        """The calls whose workers died, or could not report, and whose issues nobody has taken up since."""
        return [
            call for call in self.calls if call.id in self.running and not self.running[call.id].holds(now)
        ]

    def engine_limited(self, engine: str, until: datetime) -> Self:
        return self._with(resting={**self.resting, engine: until})


class ReservedElsewhereError(Exception):
    """The money is not spent, only held by calls that are still running."""


def day(moment: datetime) -> str:
    return f"budget/{moment.astimezone(UTC):%Y-%m-%d}"


def spent_today(store: Store) -> Cost:
    stored = store.read(day(store.clock.now()), Ledger)
    return total(_as_last_seen(store, stored.doc, store.clock.now()) if stored else ())


def reserve(
    store: Store,
    limits: BudgetConfig,
    calls: Sequence[Call],
    record: Record,
    family: Sequence[Call],
    lease: Lease,
) -> list[Call]:
    """Enter `calls`, which share what is left, less those whose engine is at its limit.

    `family` are the calls of the other issues that have the same budget.
    """
    name, now, ids = day(calls[0].at), calls[0].at, {call.id for call in calls}

    def enter(stored: Ledger | None) -> Ledger:
        ledger = (stored or Ledger()).reconciled(record, name)
        awake = [call for call in calls if ledger.resting.get(call.engine, now) <= now]
        if not awake:
            until, engine = min((ledger.resting[call.engine], call.engine) for call in calls)
            raise MiyabiError(
                Code.ENGINE_RATE_LIMITED,
                f"The engine {engine} is at its usage limit until {iso(until)}",
                details={"resetAt": iso(until)},
            )
        awake = awake[: max(limits.calls_per_day - len(ledger.calls), 1)]
        share = _share(ledger, _as_last_seen(store, ledger, now), limits, awake, [*family, *record.calls])
        for call in awake:
            ledger = ledger.call_begun(call.but(reserved=min(call.reserved, share)), lease)
        return ledger

    written = store.update(name, Ledger, enter, f"Reserve for #{record.issue}")
    return [call for call in written.doc.calls if call.id in ids]


def charge(store: Store, record: Record, name: str) -> None:
    """Bring the ledger `name` up to date with an issue's record."""

    def close(ledger: Ledger | None) -> Ledger:
        return (ledger or Ledger()).reconciled(record, name)

    store.update(name, Ledger, close, f"Charge for #{record.issue}")


def pause_engine(store: Store, engine: str, until: datetime) -> None:
    """Stop every worker from calling `engine` before `until`. It goes in each day's ledger, which they read anyway."""

    def mark(ledger: Ledger | None) -> Ledger:
        return (ledger or Ledger()).engine_limited(engine, until)

    moments = (store.clock.now() + timedelta(days=ahead) for ahead in range(_LONGEST_PAUSE_DAYS))
    for name in (day(moment) for moment in moments if day(moment) <= day(until)):
        store.update(name, Ledger, mark, f"Pause {engine}")


def _as_last_seen(store: Store, ledger: Ledger, now: datetime) -> list[Call]:
    """The ledger's calls. What an abandoned one had used is only in its issue's record."""
    records = (any_record(store, issue) for issue in {call.issue for call in ledger.abandoned(now)})
    recorded = {
        call.id: call for record in records if record for call in with_latest_calls(store, record).calls
    }
    return [recorded.get(call.id, call) for call in ledger.calls]


def _share(
    ledger: Ledger,
    today: Sequence[Call],
    limits: BudgetConfig,
    calls: Sequence[Call],
    earlier: Sequence[Call],
) -> float:
    """The most that each of `calls`, which are all for one issue, may reserve."""
    call = calls[0]
    tomorrow = datetime.combine(call.at.date() + timedelta(days=1), time(), UTC)
    if len(ledger.calls) >= limits.calls_per_day:
        raise _exceeded(
            f"All {limits.calls_per_day} of today's engine calls are used", "calls_per_day", tomorrow
        )
    if all(one.usd == 0 for one in calls):
        return 0  # They are known to be free.
    holding = {key for key, lease in ledger.running.items() if lease.holds(call.at)}
    running = [entry for entry in today if entry.id in holding]
    family = {entry.id: entry for entry in (*earlier, *today) if entry.root == call.root}.values()
    issue_free = limits.per_issue - sum(entry.usd or 0 for entry in family if entry.id not in holding)
    day_free = limits.per_day - sum(entry.usd or 0 for entry in today if entry.id not in holding)
    issue_left = issue_free - sum(entry.reserved for entry in running if entry.root == call.root)
    day_left = day_free - sum(entry.reserved for entry in running)
    if round(issue_free, 6) <= 0:
        message = f"#{call.root} has used its budget of ${limits.per_issue:g}"
        raise _exceeded(message + ", by estimate" * total(family).estimated, "per_issue")
    if round(day_free, 6) <= 0:
        message = f"Today's budget of ${limits.per_day:g} is used"
        raise _exceeded(message + ", by estimate" * total(today).estimated, "per_day", tomorrow)
    share = min(issue_free, day_free) / max(sum(one.reserved > 0 for one in calls), 1)
    if round(sum(min(one.reserved, share) for one in calls) - min(issue_left, day_left), 6) > 0:
        raise ReservedElsewhereError
    return share


def _exceeded(message: str, limit: str, reset_at: datetime | None = None) -> MiyabiError:
    then = ", or wait for the next day (UTC)" if reset_at else ", then run `miyabi run N --retry`"
    return MiyabiError(
        Code.BUDGET_EXCEEDED,
        message,
        suggestion=f"Raise budget.{limit} in .miyabi.toml{then}.",
        param=f"budget.{limit}",
        details={"resetAt": iso(reset_at)} if reset_at else {},
    )
