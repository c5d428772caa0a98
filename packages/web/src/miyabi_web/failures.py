"""Any failure as an error with a message and a suggestion."""

from miyabi_contract import Code, MiyabiError
from miyabi_process import GitError


def explained(error: Exception) -> MiyabiError:
    if isinstance(error, MiyabiError):
        return error
    if isinstance(error, GitError | OSError):
        return MiyabiError(Code.GIT_ERROR if isinstance(error, GitError) else Code.FILE_ERROR, str(error))
    return MiyabiError(Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}")
