"""The folders in which checkouts are kept between uses, each lent to one worker at a time.

A virtual environment and most build caches work only at the path where they were made, so that path recurs.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_gate.running.store import FORMAT, make_folder
from miyabi_process import Cancel, Clock
from miyabi_workspace import IN_USE, FolderClaim, claim_folder, is_claimed, remove_tree, unhidden

# Caches only grow, and the machine's tools change under them.
_LIFE_SECONDS = 14 * 24 * 3600
_POLL_SECONDS = 0.02


@contextmanager
def lend_slot(cache: Path, *, sandboxed: bool) -> Iterator[FolderClaim]:
    """The first folder that is free. It holds `tree` only if its last user finished."""
    home = make_folder(make_folder(cache.resolve()) / "gate")
    home = unhidden(home) if sandboxed else home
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


@contextmanager
def one_at_a_time(cache: Path, work: str, key: str, cancel: Cancel) -> Iterator[None]:
    """For `work` whose result is kept under `key`: the others wait for the first, and then find it done."""
    lock = FileLock(make_folder(cache / "gate" / "turns") / f"{work}-{key[:2]}")
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            Clock().sleep(_POLL_SECONDS, cancel)
    try:
        yield
    finally:
        lock.release()


def _tidy(folder: Path) -> None:
    born = folder / f"format-{FORMAT}"
    if not born.exists() or time.time() - born.stat().st_mtime > _LIFE_SECONDS:
        remove_tree(folder)
        folder.mkdir()
        born.touch()
    elif (folder / IN_USE).exists():
        # Its worker was killed, so nothing is known of these files.
        remove_tree(folder / "tree")
