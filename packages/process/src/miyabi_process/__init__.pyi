from .child import (
    Completed as Completed,
    ProgramNotFoundError as ProgramNotFoundError,
    Supervision as Supervision,
    run as run,
    spawn as spawn,
)
from .clock import Cancel as Cancel, CancelledError as CancelledError, Clock as Clock
from .git import Git as Git, GitError as GitError, GitRemote as GitRemote
from .identity import is_dead as is_dead, process_id as process_id
from .scratch import scratch_folder as scratch_folder
