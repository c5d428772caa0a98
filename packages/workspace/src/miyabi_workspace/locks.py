"""Files that show whether their owner lives. Unlike `filelock`'s, the lock can be shared with a child."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, content: bytes = b"") -> Iterator[int]:
    """Write the file, and yield a descriptor. The lock lasts until every process has closed that."""
    if sys.platform == "win32":
        path.write_bytes(content)
        yield -1
        return
    import fcntl

    with path.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(content)
        yield file.fileno()


def is_locked(path: Path) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
