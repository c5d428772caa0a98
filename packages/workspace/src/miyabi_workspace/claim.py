"""Tell the loss of a working folder from the faults of what runs in it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from miyabi_contract import Code, MiyabiError

IN_USE = "in-use"


@dataclass(frozen=True)
class FolderClaim:
    """The token tells our folder from one that another worker has since made at the same path."""

    folder: Path
    token: bytes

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
    claim = FolderClaim(folder, secrets.token_hex(8).encode())
    (folder / IN_USE).write_bytes(claim.token)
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


def _lost(folder: Path) -> MiyabiError:
    return MiyabiError(
        Code.FILE_ERROR,
        f"Miyabi's cache folder was deleted while a checkout in it was in use ({folder})",
        suggestion="Run the command again; the folder is rebuilt.",
    )
