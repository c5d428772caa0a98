"""The folders that hold checkouts, each lent to one worker at a time.

A virtual environment and most build caches work only at the path where they were made, so that path recurs.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_workspace.claim import IN_USE, FolderClaim, claim_folder, is_claimed
from miyabi_workspace.removal import remove_tree

# Raised when what is kept in a slot changes shape.
_FORMAT = 2
# Caches only grow, and the machine's tools change under them.
_LIFE_SECONDS = 14 * 24 * 3600


@contextmanager
def lend_slot(home: Path) -> Iterator[FolderClaim]:
    """The first folder in `home` that is free. It holds `tree` only if its last user finished."""
    home.mkdir(parents=True, exist_ok=True)
    for number in count():
        lock = FileLock(home / f"slot-{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        folder = home / f"slot-{number}"
        try:
            if is_claimed(folder):
                continue
            _tidy(folder)
            with claim_folder(folder) as claim:
                yield claim
        finally:
            lock.release()
        return


def other_slots(slot: Path) -> list[Path]:
    """Those whose path is as long, so that what was installed there can be moved here."""
    return [
        other for other in sorted(slot.parent.glob("slot-" + "?" * (len(slot.name) - 5))) if other != slot
    ]


def _tidy(folder: Path) -> None:
    born = folder / f"format-{_FORMAT}"
    if not born.exists() or time.time() - born.stat().st_mtime > _LIFE_SECONDS:
        remove_tree(folder)
        folder.mkdir()
        born.touch()
    elif (folder / IN_USE).exists():
        # Its worker was killed, so nothing is known of these files.
        remove_tree(folder / "tree")
