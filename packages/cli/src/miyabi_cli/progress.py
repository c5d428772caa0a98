"""Where events go: to the host's sink, a live view, a log on stderr, or nowhere."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from miyabi_cli.host import Host
from miyabi_cli.options import Options
from miyabi_contract import Event, one_line

if TYPE_CHECKING:
    from miyabi_cli.live import LiveView

WARNING = "warning: "


class Progress:
    def __init__(self, host: Host, options: Options) -> None:
        self._host, self._options = host, options
        self._lock = threading.Lock()
        self._view: LiveView | None = None
        self._held: dict[str, None] = {}
        self._last: Event | None = None
        self.stream_to_stdout = False

    def emit(self, event: Event) -> None:
        options = self._options
        if event.level == "debug" and not options.debug:
            return
        # Work does not end because nobody reads its progress any more.
        with self._lock, suppress(BrokenPipeError):
            if self.stream_to_stdout and event.level != "debug":
                options.output.records([event])
            if self._host.events:
                self._host.events(event)
            elif options.verbose:
                self._log(line(event))
            elif options.output.format in ("pretty", "table"):
                self._show(event)
            elif event.level == "warning" and not self.stream_to_stdout and len(self._held) < 100:
                # Held back, since a failure's envelope has to be the only line of stderr.
                self._held[line(event)] = None

    def clear(self) -> None:
        """Take the live view off the screen, before a prompt or the result."""
        with self._lock:
            if self._view:
                self._view.close()
                self._view = None

    def finish(self, error: BaseException | None) -> None:
        """The warnings that were held back go with the `error`, into its envelope."""
        self.clear()
        with suppress(BrokenPipeError):
            for text in self._held:
                (error.add_note if error else self._log)(text)

    def _show(self, event: Event) -> None:
        if self._host.stderr.isatty():
            from miyabi_cli.live import LiveView

            self._view = self._view or LiveView(self._host)
            self._view.show(event, line(event))
        elif event.total is None and event != self._last:
            self._last = event
            self._log(line(event))

    def _log(self, text: str) -> None:
        self._host.stderr.write(text + "\n")
        self._host.stderr.flush()


def line(event: Event) -> str:
    prefix = WARNING if event.level == "warning" else ""
    return one_line(prefix + (f"#{event.issue} " if event.issue else "") + event.message)
