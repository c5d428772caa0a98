"""Wait out a short outage of the forge."""

from collections.abc import Callable
from typing import TypeVar

from miyabi_agents.project import Project
from miyabi_contract import Code, Event, MiyabiError
from miyabi_process import Cancel

# Seconds before each further try.
_PATIENCE = (2, 5, 10, 20)

T = TypeVar("T")


def patiently(
    project: Project, attempt: Callable[[], T], *, issue: int | None = None, cancel: Cancel | None = None
) -> T:
    """`attempt` must be safe to repeat, even if the try that seemed to fail took effect."""
    for pause in _PATIENCE:
        try:
            return attempt()
        except MiyabiError as error:
            if error.code not in (Code.NETWORK_ERROR, Code.OUTCOME_UNKNOWN):
                raise
            message = f"{error.message}. Trying again in {pause} s"
            project.emit(Event(event="wait", issue=issue, message=message))
            project.clock.sleep(pause, cancel or project.cancel)
    return attempt()
