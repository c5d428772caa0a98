"""Progress on a terminal: a log that scrolls, above a spinner for each piece of work in flight."""

from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from miyabi_cli.host import Host
from miyabi_contract import Event


def console(host: Host, stream: TextIO) -> Console:
    """One that takes no text for markup."""
    return Console(file=stream, markup=False, emoji=False, highlight=False, _environ=host.env)


class LiveView:
    """A `step`, a `tick` or a count replaces its spinner, and `finished` removes it. Others are logged."""

    def __init__(self, host: Host) -> None:
        self._progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TimeElapsedColumn(),
            console=console(host, host.stderr),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._rows: dict[int | None, TaskID] = {}
        self._progress.start()

    def show(self, event: Event, text: str) -> None:
        if event.event in ("step", "tick") or event.total is not None:
            key = event.issue if event.total is None else None
            if key not in self._rows:
                self._rows[key] = self._progress.add_task(text, total=event.total)
            self._progress.update(self._rows[key], description=text, total=event.total, completed=event.done)
            return
        self._progress.console.print(Text(text, style="yellow" if event.level == "warning" else ""))
        if event.event == "finished" and event.issue in self._rows:
            self._progress.remove_task(self._rows.pop(event.issue))

    def close(self) -> None:
        self._progress.stop()
