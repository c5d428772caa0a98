"""The one way to run a subprocess or git: explicit environment, time limit, cancellation.

Errors::

    CancelledError (a BaseException, like KeyboardInterrupt)
    ProgramNotFoundError
    GitError
"""

from miyabi_process.clock import Cancel, CancelledError, Clock
from miyabi_process.git import Git, GitError
from miyabi_process.identity import is_dead, process_id
from miyabi_process.run import Completed, ProgramNotFoundError, run, spawn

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
