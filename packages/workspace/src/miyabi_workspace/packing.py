"""Keep a repository's objects packed. Packing deletes no object, so it takes no lock that others wait for."""

import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_process import Git
from miyabi_workspace.repair import is_partial

_MOST_LOOSE = 256
_SAMPLED = 16
_REST_SECONDS = 24 * 3600


def pack_if_due(mirror: Git, remote: Git | None) -> None:
    """`remote` is one on this machine, which our pushes fill at the same rate and no server looks after."""
    failed = mirror.cwd / "packing-failed"
    if _loose(mirror.cwd) < _MOST_LOOSE or is_recent(failed, _REST_SECONDS):
        return
    with suppress(Timeout), FileLock(mirror.cwd / "packing.lock", blocking=False):
        if not (_pack(mirror) and mirror.attempt("pack-refs", "--all").ok):
            failed.touch()
        if remote:
            _pack(remote)


def is_recent(stamp: Path, seconds: float) -> bool:
    return stamp.exists() and time.time() - stamp.stat().st_mtime < seconds


def _pack(git: Git) -> bool:
    # A geometric repack would mix a partial clone's promised objects with the others.
    if is_partial(git):
        return git.attempt("maintenance", "run", "--task=loose-objects").ok and git.attempt("prune-packed").ok
    return git.attempt("repack", "-d", "-n", "--quiet", "--geometric=2", "--no-write-bitmap-index").ok


def _loose(git_dir: Path) -> int:
    """An estimate: ids spread evenly over 256 folders."""
    count = 0
    for number in range(_SAMPLED):
        with suppress(OSError):
            count += len(os.listdir(f"{git_dir}/objects/{number:02x}"))  # noqa: PTH208
    return count * 256 // _SAMPLED
