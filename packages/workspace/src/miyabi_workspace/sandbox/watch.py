"""Watch over one running program: the machine under it, its limits, and the hosts that it was refused."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from miyabi_workspace.sandbox.limits import Limits
from miyabi_workspace.sandbox.machine import Machine
from miyabi_workspace.settings import SandboxConfig

_SECONDS = 0.025
# Measuring takes at most this share of a core, but is never put off for longer than a second.
_SHARE = 0.02


@dataclass
class Watch:
    """`limits` is None where none can be enforced. `refused` takes the program's output.

    `exceeded` completes "The command ...", once a limit has ended it.
    """

    machine: Machine
    limits: SandboxConfig | None
    refused: Callable[[str], tuple[str, ...]] = lambda _output: ()
    exceeded: str | None = None
    _ended: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def over(self, pid: int) -> Iterator[None]:
        thread = threading.Thread(target=self._sample, args=(pid,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()

    def _sample(self, pid: int) -> None:
        limits, pause = self.limits and Limits(self.limits, pid, self.machine.folders), _SECONDS
        while not self.exceeded and not self._ended.wait(pause):
            started = time.thread_time()
            self.machine.sample()
            self.exceeded = limits.enforce() if limits else None
            pause = min(1, max(_SECONDS, (time.thread_time() - started) / _SHARE))
