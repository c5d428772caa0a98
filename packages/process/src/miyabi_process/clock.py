"""Time and cancellation, handed down so that tests can drive both."""

import threading
import weakref
from datetime import UTC, datetime


class CancelledError(BaseException):
    """The work was asked to stop. Not an `Exception`, so that no handler of failures swallows it."""


class Cancel:
    """A token that any thread can set to stop the work that holds it."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._children: list[weakref.ref[Cancel]] = []
        self.reason = ""

    def cancel(self, reason: str = "Interrupted") -> None:
        # No lock: signal handlers call this.
        self.reason = self.reason or reason
        self._event.set()
        for ref in list(self._children):
            if child := ref():
                child.cancel(reason)

    def child(self) -> "Cancel":
        """A token that is cancelled with this one, and can also be cancelled alone."""
        child = Cancel()
        self._children.append(weakref.ref(child, self._children.remove))
        if self.cancelled:
            child.cancel(self.reason)
        return child

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError(self.reason)

    def wait(self, seconds: float) -> bool:
        """Wait up to `seconds`; true as soon as the token is cancelled."""
        return self._event.wait(seconds)


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float, cancel: Cancel) -> None:
        """Wait, or raise `CancelledError` as soon as the token is set."""
        cancel.wait(max(seconds, 0))
        cancel.check()
