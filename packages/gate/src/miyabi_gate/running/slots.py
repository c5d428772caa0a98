"""The folders in which checkouts are kept between uses, each lent to one worker at a time.

A virtual environment and most build caches work only at the path where they were made, so that path recurs.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_gate.running.store import FORMAT
from miyabi_workspace import remove_tree

# Caches only grow, and the machine's tools change under them.
_LIFE_SECONDS = 14 * 24 * 3600


@contextmanager
def lend_slot(cache: Path) -> Iterator[Path]:
    """The first folder that is free. It holds `tree` only if its last user finished."""
    home = cache.resolve() / "gate"
    home.mkdir(parents=True, exist_ok=True)
    for number in count():
        lock = FileLock(home / f"slot-{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        folder = home / f"slot-{number}"
        try:
            _tidy(folder)
            (folder / "in-use").touch()
            try:
                yield folder
            finally:
                (folder / "in-use").unlink(missing_ok=True)
        finally:
            lock.release()
        return


def _tidy(folder: Path) -> None:
    born = folder / f"format-{FORMAT}"
    if not born.exists() or time.time() - born.stat().st_mtime > _LIFE_SECONDS:
        remove_tree(folder)
        folder.mkdir()
        born.touch()
    elif (folder / "in-use").exists():
        # A killed worker's children may still be writing there.
        remove_tree(folder / "tree")
