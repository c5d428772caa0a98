"""Hold a working folder, and tell its loss from the faults of what runs in it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_workspace.locks import is_locked, locked

IN_USE = "in-use"


@dataclass(frozen=True)
class FolderClaim:
    """The token tells our folder from one that another worker has since made at the same path.

    The folder counts as claimed for as long as any process has the descriptor `lock` open.
    """

    folder: Path
    token: bytes
    lock: int

    @property
    def holds(self) -> bool:
        try:
            return (self.folder / IN_USE).read_bytes() == self.token
        except OSError:
            return False

    def check(self) -> None:
        if not self.holds:
            raise _lost(self.folder)


@contextmanager
def claim_folder(folder: Path) -> Iterator[FolderClaim]:
    """If the folder is deleted meanwhile, the block ends with that error, whatever it made of the loss."""
    token = secrets.token_hex(8).encode()
    with locked(folder / IN_USE, token) as lock:
        claim = FolderClaim(folder, token, lock)
        try:
            yield claim
            claim.check()
        except Exception as error:
            # A deletion that is still going on may not have reached the token.
            if not claim.holds or (isinstance(error, FileNotFoundError) and str(folder) in str(error)):
                raise _lost(folder) from error
            raise
        finally:
            if claim.holds:
                (folder / IN_USE).unlink(missing_ok=True)


def is_claimed(folder: Path) -> bool:
    """Also while the programs of a worker that was killed are still being ended."""
    return is_locked(folder / IN_USE)


def _lost(folder: Path) -> MiyabiError:
    return MiyabiError(
        Code.FILE_ERROR,
        f"Miyabi's cache folder was deleted while a checkout in it was in use ({folder})",
        suggestion="Run the command again; the folder is rebuilt.",
    )
