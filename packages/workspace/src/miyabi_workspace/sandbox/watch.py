"""Watch over one running program: the machine under it, its limits, and the hosts that it was refused."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from miyabi_process import ProgramNotFoundError
from miyabi_workspace.sandbox.limits import Breach, Limits
from miyabi_workspace.sandbox.machine import Machine, crowded_out

_SECONDS = 0.025
# Measuring takes at most this share of a core, but is never put off for longer than a second.
_SHARE = 0.02


@dataclass
class Watch:
    """`limits` takes the program's id, and is None where none can be enforced. `refused` takes its output.

    It is measured no more often than every `pause` seconds.
    """

    machine: Machine
    limits: Callable[[int], AbstractContextManager[Limits]] | None = None
    pause: float = _SECONDS
    refused: Callable[[str], tuple[str, ...]] = lambda _output: ()
    _breach: Breach | None = None
    _ended: threading.Event = field(default_factory=threading.Event)

    @property
    def exceeded(self) -> str | None:
        """Completes "The command ...", once a limit has ended it."""
        return f"went over {self._breach.limit}" if self._breach else None

    @contextmanager
    def over(self, pid: int) -> Iterator[None]:
        """Raises `MiyabiError` if the program was ended for what others used."""
        thread = threading.Thread(target=self._sample, args=(pid,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()
        if self._breach and not self._breach.alone:
            raise crowded_out(self._breach.limit)

    def _sample(self, pid: int) -> None:
        if self._ended.wait(self.pause):
            return
        with self.limits(pid) if self.limits else nullcontext() as limits:
            while True:
                started = time.thread_time()
                self.machine.sample()
                with suppress(OSError, ProgramNotFoundError):
                    if limits and (breach := limits.breach()):
                        self._breach = breach
                        limits.meter.end()
                        return
                pause = min(1, max(self.pause, (time.thread_time() - started) / _SHARE))
                if self._ended.wait(pause):
                    self._breach = limits.full_folder() if limits else None
                    return
