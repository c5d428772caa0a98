"""`status --watch`: redraw on a terminal, or stream a record each time, until interrupted."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from rich.live import Live
from rich.text import Text

from miyabi_agents.views.history import Activity, activity
from miyabi_cli.live import console
from miyabi_cli.session import Session
from miyabi_contract import Code, Kind, MiyabiError, Model, one_line, plain, printable
from miyabi_process import CancelledError

S = TypeVar("S", bound=Model)
_EVERY_SECONDS = 5


def watch_status(session: Session, read: Callable[[], S], describe: Callable[[S], str]) -> None:
    output = session.options.output
    if output.format == "json":
        raise MiyabiError(
            Code.INVALID_FLAG_VALUE,
            "--watch never ends, so it has no single JSON document",
            suggestion="Watch on a terminal, or add --format ndjson.",
            param="--watch",
        )
    with suppress(CancelledError):
        if output.format == "ndjson":
            output.records(plain(status) | plain(now) for status, now, _ in _readings(session, read))
            return
        with Live(console=console(session.host, output.stdout), auto_refresh=False) as live:
            for status, now, problem in _readings(session, read):
                live.update(
                    Text(printable(f"{describe(status)}\n\n{_describe(now)}\n\n{problem}")), refresh=True
                )


def _readings(session: Session, read: Callable[[], S]) -> Iterator[tuple[S, Activity, str]]:
    """After the first, an outage repeats the last reading with a note."""
    status, now, note = read(), activity(session.project), "Ctrl-C ends this view."
    while True:
        yield status, now, note
        session.host.clock.sleep(_EVERY_SECONDS, session.host.cancel)
        try:
            status, now, note = read(), activity(session.project), "Ctrl-C ends this view."
        except MiyabiError as error:
            if error.kind is not Kind.NETWORK:
                raise
            note = f"Out of date: {one_line(error.message)}"


def _describe(now: Activity) -> str:
    rows = [
        f"  #{item.issue}  {item.state or 'triage'}, attempt {item.attempts}, {item.cost}"
        for item in now.in_flight
    ]
    return "\n".join(
        [f"In flight: {len(rows)}", *rows, "", f"Today: {now.spent_today}; the budget is ${now.per_day:g}"]
    )
