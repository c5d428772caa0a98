"""Search every file for a marker's letters, and parse only those that have them."""

import codecs
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from miyabi_contract import Code, MiyabiError, decoded
from miyabi_discover.todos import languages
from miyabi_discover.todos.files import files_under
from miyabi_discover.todos.markers import mentions, offsets
from miyabi_discover.todos.model import PRIORITIES, Marker, Skipped, Todo, TodoScan
from miyabi_process import Git

MAX_FILE_BYTES = 8 * 2**20
# Each is looked up among its siblings, so the time grows with the square of their number.
MAX_MARKERS = 5000


def find_todos(git: Git, path: Path | None = None, *, notes: bool = False) -> TodoScan:
    """Scan `path`, by default all of `git.cwd`, and name files relative to `git.cwd`, in order."""
    root = git.cwd.resolve()
    target = (root / (path or "")).resolve()
    if not target.exists():
        raise MiyabiError(Code.FILE_NOT_FOUND, f"{target} does not exist", param="--path")
    folder, names = (target, files_under(git, target)) if target.is_dir() else (target.parent, [target.name])
    shown = folder.relative_to(root) if folder.is_relative_to(root) else folder
    prefix = f"{shown.as_posix()}/" if shown.parts else ""
    markers = [marker for marker in PRIORITIES if notes or marker != "NOTE"]
    todos: list[Todo] = []
    skipped: list[Skipped] = []
    for name in names:
        if git.cancel:
            git.cancel.check()
        try:
            todos += _scan(f"{folder}{os.sep}{name}", prefix + name, markers)
        except _UnreadError as error:
            skipped.append(Skipped(file=prefix + name, reason=str(error)))
        except (FileNotFoundError, NotADirectoryError):
            continue  # Deleted, and git has not been told yet.
        except OSError as error:
            skipped.append(Skipped(file=prefix + name, reason=error.strerror or "cannot be read"))
    return TodoScan(todos=tuple(todos), skipped=tuple(skipped))


class _UnreadError(Exception):
    pass


def _scan(path: str, name: str, markers: Sequence[str]) -> Iterator[Todo]:
    kind = languages.kind_of(name)
    language = languages.by_kind(kind)
    if not (language or kind in languages.UNSUPPORTED or not kind.startswith(".")):
        return
    # A link would repeat its target's comments, or lead out of the folder.
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode):
        return
    with open(path, "rb") as file:  # noqa: PTH123 - building a Path for each file costs more than reading it
        language = language or languages.by_shebang(file.peek(200)[:200])
        if not (language or kind in languages.UNSUPPORTED):
            return
        if status.st_size > MAX_FILE_BYTES:
            raise _UnreadError(f"larger than {MAX_FILE_BYTES // 2**20} MiB")
        source = file.read()
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _UnreadError("saved as UTF-16; save it as UTF-8")
    if not (places := offsets(source, markers)):
        return
    if not language:
        raise _UnreadError(f"no grammar for {kind} files")
    if len(places) > MAX_MARKERS:
        raise _UnreadError(f"more than {MAX_MARKERS:,} markers")
    clean = decoded(source).encode()
    if b"\r" in clean:
        clean = clean.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    yield from _todos(clean, language, name, markers, places if clean == source else offsets(clean, markers))


def _todos(
    source: bytes, language: str, name: str, markers: Sequence[str], places: list[int]
) -> Iterator[Todo]:
    from miyabi_discover.todos.comments import comments_at

    line, counted = 1, 0
    for start, end in comments_at(source, language, places):
        line, counted = line + source.count(b"\n", counted, start), start
        for found in mentions(decoded(source[start:end]), markers):
            marker = cast(Marker, found.marker)
            yield Todo(
                type=marker,
                description=" ".join(found.lines),
                file=name,
                line=line + found.row,
                priority=PRIORITIES[marker],
                owner=found.owner,
                headline="".join(found.lines[:1]),
            )
