"""Temporary folders that do not outlive a worker that is killed while it runs a supervised command."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_IN_USE: set[str] = set()


@contextmanager
def scratch_folder(prefix: str = "miyabi-") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
        _IN_USE.add(name)
        try:
            yield Path(name)
        finally:
            _IN_USE.discard(name)


def scratch_folders() -> list[str]:
    return list(_IN_USE)
