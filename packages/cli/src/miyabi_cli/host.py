"""The folder, environment, streams and clock that a command runs with. It reads nothing else of the process."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TextIO

from miyabi_process.clock import Cancel, CancelledError, Clock

if TYPE_CHECKING:
    from miyabi_contract import Sink


class Host(NamedTuple):
    """Without `stdin` nothing prompts. `events` takes progress instead of stderr."""

    cwd: str | os.PathLike[str]
    env: Mapping[str, str]
    stdout: TextIO
    stderr: TextIO
    cancel: Cancel
    clock: Clock = Clock()
    stdin: TextIO | None = None
    events: Sink | None = None


@contextmanager
def process_host() -> Iterator[Host]:
    """This process. A first signal asks the work to stop and tidy up; a second one does not wait."""
    cancel = Cancel()

    def stop(number: int, frame: object) -> None:
        if cancel.cancelled:
            raise CancelledError(cancel.reason)
        cancel.cancel(f"Interrupted by {signal.Signals(number).name}")

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # An ignored signal stays ignored, as `nohup` expects.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), stop)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    yield Host(os.curdir, dict(os.environ), sys.stdout, sys.stderr, cancel, stdin=sys.stdin)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            # The interpreter flushes once more as it exits, and would print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
