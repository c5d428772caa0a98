"""Edits to the user's files: all of them worked out first, then each written atomically."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from miyabi_contract import Code, MiyabiError, Planned, Writes, decoded

Action = Literal["created", "updated", "unchanged"]
Edit = Callable[[str | None], str]
"""From a file's text, or None if there is no file, to its new text. A `ValueError` refuses the file."""

MAX_BYTES = 10_000_000


class Change(NamedTuple):
    """`path` is the name within the project, and `target` the file that it leads to."""

    path: str
    target: Path
    before: bytes | None
    after: bytes

    @property
    def action(self) -> Action:
        return "created" if self.before is None else "unchanged" if self.before == self.after else "updated"


def plan(root: Path, edits: Iterable[tuple[str, Edit]]) -> list[Change]:
    """Of several names for one file, as when CLAUDE.md links to AGENTS.md, the first one's edit holds."""
    by_target: dict[Path, Change] = {}
    changes = []
    for path, edit in edits:
        target = Path(os.path.realpath(root / path))
        if target not in by_target:
            before = read(target, path)
            by_target[target] = Change(path, target, before, _edited(path, before, edit))
        changes.append(by_target[target]._replace(path=path))
    return changes


def read(target: Path, path: str) -> bytes | None:
    try:
        size = target.stat().st_size
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MiyabiError(
            Code.INVALID_FILE, f"{path} cannot be read: {error.strerror}", param=path
        ) from error
    if not target.is_file():
        raise MiyabiError(Code.INVALID_FILE, f"{path} is not a regular file", param=path)
    if size > MAX_BYTES:
        raise MiyabiError(
            Code.INPUT_TOO_LARGE, f"{path} is over the limit of {MAX_BYTES:,} bytes", param=path
        )
    return target.read_bytes()


def check_writable(changes: Sequence[Change]) -> None:
    for change in changes:
        folder = next(folder for folder in change.target.parents if folder.exists())
        if change.action != "unchanged" and not os.access(folder, os.W_OK):
            raise MiyabiError(Code.FILE_ERROR, f"{change.path} cannot be written: {folder} is read-only")


def apply(changes: Sequence[Change], writes: Writes) -> None:
    """The one place that writes a project's files."""
    check_writable(changes)
    seen = set()
    for change in changes:
        if change.action == "unchanged" or change.target in seen:
            continue
        seen.add(change.target)
        creating = change.before is None
        if writes.allow(Planned(kind="file", method="create" if creating else "replace", path=change.path)):
            (_create if creating else _replace)(change)


def _edited(path: str, before: bytes | None, edit: Edit) -> bytes:
    """An edit sees no byte order mark, and LF for CRLF if the file has only those. Both are put back."""
    try:
        if before is None:
            return edit(None).encode()
        text = decoded(before, strict=True)
        newline = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
        edited = edit(text.replace(newline, "\n")).replace("\n", newline)
        return before.removesuffix(text.encode()) + edited.encode()
    except UnicodeDecodeError as error:
        hint = "Save it as UTF-8; nothing was changed."
        raise MiyabiError(
            Code.INVALID_FILE, f"{path} is not UTF-8 text", suggestion=hint, param=path
        ) from error
    except (ValueError, RecursionError) as error:
        raise MiyabiError(Code.INVALID_FILE, f"{path}: {error}", param=path) from error


def _create(change: Change) -> None:
    change.target.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Claims the name, and gives the file the mode that the user's umask asks for.
        change.target.touch(exist_ok=False)
    except FileExistsError as error:
        raise MiyabiError(Code.CONFLICT, f"{change.path} appeared while Miyabi was working") from error
    try:
        _swap_in(change)
    except BaseException:
        change.target.unlink()
        raise


def _replace(change: Change) -> None:
    if read(change.target, change.path) != change.before:
        raise MiyabiError(Code.CONFLICT, f"{change.path} changed while Miyabi was working")
    _swap_in(change)


def _swap_in(change: Change) -> None:
    descriptor, name = tempfile.mkstemp(dir=change.target.parent, prefix=".miyabi-")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            draft.write(change.after)
        shutil.copymode(change.target, name)
        Path(name).replace(change.target)
    finally:
        Path(name).unlink(missing_ok=True)
