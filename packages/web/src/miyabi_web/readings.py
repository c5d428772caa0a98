"""What has been read from the forge, shared by all tabs and read again only while one of them asks."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from miyabi_agents.project import Project
from miyabi_agents.views.failures import explained
from miyabi_contract import MiyabiError
from miyabi_process import CancelledError

T = TypeVar("T")

# `status --watch` asks once in five seconds, so a reading rests that long for each request that it made.
_SECONDS_A_REQUEST = 5
_SECONDS_ON_THE_LOCAL_FORGE = 1.5
# How long a view waits for a reading: when it has nothing true to show, and when it has the last one.
_PATIENCE, _GLANCE = 2, 0.15
_KEPT = 64


class StillReadingError(Exception):
    """The first reading has not come yet. It goes on, and a later request will find it."""


@dataclass(frozen=True)
class Read(Generic[T]):
    """`requests` is how many the forge had to answer for it."""

    value: T
    requests: int = 1


@dataclass
class Staleness:
    """Why a view is out of date: a reading has failed, or is `behind` a write of our own and still under way."""

    error: MiyabiError | None = None
    behind: bool = False


@dataclass
class _Reading:
    last: Read[Any] | None = None
    error: MiyabiError | None = None
    ended: datetime | None = None
    rest: float = 0
    era: int = -1
    thread: threading.Thread | None = None


@dataclass
class Readings:
    project: Project
    _all: dict[Hashable, _Reading] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _era: int = 0

    def get(self, key: Hashable, read: Callable[[T | None], Read[T]], staleness: Staleness) -> T:
        """The value under `key`. `read` gets the last one, unless that is outdated.

        If reading it again fails or takes long, the last value is given, and `staleness` says so.
        """
        with self._lock:
            reading = self._all[key] = self._all.pop(key, _Reading())
            if len(self._all) > _KEPT:
                del self._all[next(iter(self._all))]
        era = self._era
        self._refresh(reading, read, era)
        staleness.behind |= reading.era < era
        last, error = reading.last, reading.error
        if last is None:
            raise error.with_traceback(None) if error else StillReadingError
        staleness.error = staleness.error or error
        value: T = last.value
        return value

    def outdate(self) -> None:
        """After a write of our own, whose effect the next view has to show."""
        self._era += 1

    def close(self) -> None:
        for reading in list(self._all.values()):
            if reading.thread:
                reading.thread.join(_PATIENCE)

    def _refresh(self, reading: _Reading, read: Callable[[Any], Read[Any]], era: int) -> None:
        started = time.monotonic()
        # A reading that was under way before a write does not count, so there may be two.
        while True:
            with self._lock:
                age = (
                    (self.project.clock.now() - reading.ended).total_seconds() if reading.ended else math.inf
                )
                if not (reading.thread and reading.thread.is_alive()):
                    if reading.era >= era and 0 <= age < reading.rest:
                        return
                    reading.thread = threading.Thread(target=self._read, args=[reading, read], daemon=True)
                    reading.thread.start()
                thread = reading.thread
            left = started + (_GLANCE if reading.era >= era else _PATIENCE) - time.monotonic()
            thread.join(max(left, 0))
            if thread.is_alive() or reading.era >= era:
                return

    def _read(self, reading: _Reading, read: Callable[[Any], Read[Any]]) -> None:
        era, project = self._era, self.project
        with suppress(CancelledError):
            try:
                last = reading.last.value if reading.last and reading.era == era else None
                reading.last, reading.error = read(last), None
            except Exception as error:
                reading.error = explained(error)
        requests = reading.last.requests if reading.last else 1
        local = project.forge.kind == "local"
        reading.rest = _SECONDS_ON_THE_LOCAL_FORGE if local else requests * _SECONDS_A_REQUEST
        reading.ended, reading.era = project.clock.now(), era
