"""The one way to run a subprocess or git: explicit environment, time limit, cancellation.

Errors::

    CancelledError (a BaseException, like KeyboardInterrupt)
    ProgramNotFoundError
    GitError
"""

from importlib import import_module
from typing import TYPE_CHECKING

from miyabi_process.clock import Cancel, CancelledError, Clock

if TYPE_CHECKING:
    from miyabi_process.child import Completed, ProgramNotFoundError, run, spawn
    from miyabi_process.git import Git, GitError
    from miyabi_process.identity import is_dead, process_id
else:

    def __getattr__(name: str) -> object:
        """A program that only prints its --help needs a cancel token, but not `subprocess`."""
        for module in ("child", "git", "identity") if name in __all__ else ():
            if name in (found := vars(import_module(f"{__name__}.{module}"))):
                return found[name]
        raise AttributeError(name)


__all__ = [
    "Cancel",
    "CancelledError",
    "Clock",
    "Completed",
    "Git",
    "GitError",
    "ProgramNotFoundError",
    "is_dead",
    "process_id",
    "run",
    "spawn",
]
