"""Read files and paths that untrusted code wrote."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

_MAX_BYTES = 200_000_000


def read_file(path: Path, limit: int = 5_000_000) -> bytes | None:
    """None for a link, a pipe, a device, a missing file or one over the limit."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            found = os.fstat(file.fileno())
            return (
                file.read(found.st_size) if stat.S_ISREG(found.st_mode) and found.st_size <= limit else None
            )
    except (OSError, ValueError):
        return None


def read_folder(folder: Path, pattern: str) -> Iterator[tuple[Path, bytes | None]]:
    """Each matching file with its content, in order of name. They share one limit of size."""
    try:
        paths = [] if folder.is_symlink() else sorted(folder.glob(pattern))
    except OSError:
        return
    left = _MAX_BYTES
    for path in paths:
        content = read_file(path, left)
        left -= len(content or b"")
        yield path, content


def relative(path: str | None, root: Path) -> str | None:
    """The path from `root`, or None if it leads elsewhere."""
    if not path or "\0" in path:
        return None
    whole = Path(os.path.normpath(root / path))
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else None


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, false for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113
