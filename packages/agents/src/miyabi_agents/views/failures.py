"""Any exception as an error of the contract, alike in a command, in `auto` and on the page."""

from miyabi_contract import Code, MiyabiError
from miyabi_process import CancelledError, GitError, ProgramNotFoundError


def explained(error: BaseException) -> MiyabiError:
    match error:
        case MiyabiError():
            return error
        case CancelledError() | KeyboardInterrupt():
            return MiyabiError(Code.INTERRUPTED, str(error) or "Interrupted")
        case ProgramNotFoundError(program="git"):
            return MiyabiError(Code.GIT_NOT_FOUND, str(error))
        case GitError():
            return MiyabiError(Code.GIT_ERROR, str(error))
        case OSError():
            return MiyabiError(Code.FILE_ERROR, str(error))
        case _:
            return MiyabiError(Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}")
