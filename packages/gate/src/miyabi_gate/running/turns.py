"""Let one worker do what several need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_gate.running.store import make_folder
from miyabi_process import Cancel, Clock

_POLL_SECONDS = 0.02


@contextmanager
def one_at_a_time(cache: Path, work: str, key: str, cancel: Cancel) -> Iterator[None]:
    """For `work` whose result is kept under `key`: the others wait for the first, and then find it done."""
    lock = FileLock(make_folder(cache / "gate" / "turns") / f"{work}-{key[:2]}")
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            Clock().sleep(_POLL_SECONDS, cancel)
    try:
        yield
    finally:
        lock.release()
