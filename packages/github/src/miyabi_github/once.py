"""Make a write exactly once: when its outcome is unknown, the forge is read back to learn it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from miyabi_contract import Code, Event, MiyabiError, Sink, ignore
from miyabi_github.forge import Forge
from miyabi_process import Cancel, Clock

T = TypeVar("T")


@dataclass(frozen=True)
class ListLag:
    """How long a write may still be missing from the forge's lists."""

    seconds: float
    clock: Clock
    cancel: Cancel
    emit: Sink = ignore

    def wait(self) -> None:
        if self.seconds > 0:
            message = f"Waiting {self.seconds:g} s to learn whether a write took effect"
            self.emit(Event(event="wait", message=message))
            self.clock.sleep(self.seconds, self.cancel)


def read_back(find: Callable[[], T | None], lag: ListLag | None) -> T | None:
    """What an earlier write made. If `find` reads a list, absence counts only after its `lag`."""
    if (found := find()) is not None or lag is None or lag.seconds <= 0:
        return found
    lag.wait()
    return find()


def write_once(
    write: Callable[[], T],
    find: Callable[[], T | None],
    lag: ListLag | None = None,
    *,
    suggestion: str,
    intent_stored: bool = False,
) -> T:
    """The result of `write`, or else `OUTCOME_UNKNOWN` with `suggestion`.

    `intent_stored` means that the caller's next run starts with `read_back`. Only then is a write that left no
    trace sent a second time, and a conflict taken for a sign that it is already there.
    """
    doubtful = (Code.OUTCOME_UNKNOWN, Code.CONFLICT) if intent_stored else (Code.OUTCOME_UNKNOWN,)
    for _ in range(2 if intent_stored else 1):
        try:
            return write()
        except MiyabiError as error:
            if error.code not in doubtful:
                raise
            failure = error
        try:
            if (found := read_back(find, lag)) is not None:
                return found
        except MiyabiError:
            # Any error but the unknown outcome invites a retry, which is safe only with a stored intent.
            if intent_stored:
                raise
        if failure.code is Code.CONFLICT:
            raise failure
    failure.suggestion = suggestion
    raise failure


def merge_once(forge: Forge, number: int, head: str) -> str:
    """The merge commit, or an empty string if there is none to name."""

    def find() -> str | None:
        pull = forge.pull_request(number)
        return (pull.merge_commit or "") if pull.state == "merged" else None

    suggestion = f"See whether it was merged with `miyabi pr view {number}`."
    return write_once(lambda: forge.merge(number, head), find, suggestion=suggestion)
