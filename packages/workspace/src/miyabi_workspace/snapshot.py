"""Put folders back as they were, at the cost of what changed in them.

A snapshot is a copy that untrusted code cannot reach, and a stamp for each live file. The stamp is the change
time, which no program can set.
"""

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from miyabi_workspace.removal import remove_tree

_Stamps = dict[str, int]
_FOLDER, _UNUSABLE = 0, -1


@dataclass(frozen=True)
class Snapshot:
    """Of some paths under `root`, kept in the folder `store`."""

    root: Path
    store: Path

    @property
    def names(self) -> tuple[str, ...] | None:
        """The paths that it holds; None if there is no snapshot."""
        try:
            return tuple(map(os.fspath, json.loads((self.store / "names.json").read_bytes())))
        except (OSError, ValueError, TypeError):
            return None

    def save(self, names: Iterable[str]) -> None:
        names = list(names)
        if not self.store.is_dir():
            remove_tree(self.store)
        with self._lock():
            was, now = self._begin(), _scan(self.root, names)
            _copy_changes(self.root, self.store / "files", source=now, target=was)
            self._finish(names, now)

    def take_over(self, other: "Snapshot", moved: tuple[Path, Path], wanted: Callable[[str], bool]) -> bool:
        """Become a copy of what is `wanted` of `other`, ready to be restored. False if that one is not whole.

        Its files and links may name the first path of `moved`, and ours then name the second. The two are equally
        long, so that compiled files stay sound.
        """
        remove_tree(self.store)
        if not other.store.is_dir():
            return False
        try:
            with other._lock():
                names, stamps = other.names, other._stamps()
                if names is None or stamps is None:
                    return False
                stamps = {name: stamp for name, stamp in stamps.items() if wanted(name)}
                _relocate(other.store / "files", self.store / "files", stamps, moved)
        except OSError:
            remove_tree(self.store)
            return False
        # No live file has the stamp 1, so each is written.
        self._finish(filter(wanted, names), {name: stamp and 1 for name, stamp in stamps.items()})
        return True

    def restore(self, *, adopt: Callable[[str], bool] | None = None) -> bool:
        """False if the snapshot is missing or damaged. New paths that `adopt` takes join it instead of going."""
        if self.names is None:
            return False
        with self._lock():
            return self._restore(adopt)

    def _lock(self) -> FileLock:
        """Against another worker that is taking the snapshot over."""
        return FileLock(self.store / "lock")

    def _restore(self, adopt: Callable[[str], bool] | None) -> bool:
        names = self.names
        if names is None or (was := self._stamps()) is None:
            return False
        now = _scan(self.root, names)
        if now == was:
            return True
        adopted = {
            name: stamp
            for name, stamp in now.items()
            if adopt and name not in was and stamp != _UNUSABLE and adopt(name)
        }
        try:
            (self.store / "names.json").unlink()
            _copy_changes(self.root, self.store / "files", source=adopted, target={})
            was |= adopted
            for name in _copy_changes(self.store / "files", self.root, source=was, target=now):
                was[name] = _stamp(os.lstat(f"{self.root}/{name}"))
        except OSError:
            return False
        self._finish(names, was)
        return True

    def _stamps(self) -> _Stamps | None:
        try:
            return dict(json.loads((self.store / "stamps.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _begin(self) -> _Stamps:
        """Without its list of names a snapshot does not count, so one that is cut off is never used."""
        stamps = None if self.names is None else self._stamps()
        for name in ("names.json", "stamps.json", *(["files"] if stamps is None else [])):
            remove_tree(self.store / name)
        (self.store / "files").mkdir(parents=True, exist_ok=True)
        return stamps or {}

    def _finish(self, names: Iterable[str], stamps: _Stamps) -> None:
        usable = {name: stamp for name, stamp in stamps.items() if stamp != _UNUSABLE}
        (self.store / "stamps.json").write_text(json.dumps(usable), encoding="utf-8")
        (self.store / "names.json").write_text(json.dumps(list(names)), encoding="utf-8")


def _scan(root: Path, names: Iterable[str]) -> _Stamps:
    """Follows no link. Strings, not paths: there may be a hundred thousand."""
    stamps: _Stamps = {}
    pending = [name for name in names if _is_direct(root, name)]
    while pending:
        name = pending.pop()
        path = f"{root}/{name}"
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                    Path(path).chmod(status.st_mode | stat.S_IRWXU)
                pending += [f"{name}/{entry}" for entry in os.listdir(path)]  # noqa: PTH208
                stamps[name] = _FOLDER
            else:
                readable = stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IRUSR
                stamps[name] = _stamp(status) if readable or stat.S_ISLNK(status.st_mode) else _UNUSABLE
        except FileNotFoundError:
            continue
        except OSError:
            stamps[name] = _UNUSABLE
    return stamps


def _stamp(status: os.stat_result) -> int:
    """The clock's tick is coarse, so a write straight after our copy shows only in the other time."""
    return status.st_ctime_ns + abs(status.st_mtime_ns)


def _copy_changes(origin: Path, destination: Path, *, source: _Stamps, target: _Stamps) -> list[str]:
    """Make `destination`, now as `target` says, hold what `source` lists. Returns the files written."""
    # Parents first, so that no path is reached through a link that is about to go.
    for name in sorted(name for name, stamp in target.items() if source.get(name) != stamp):
        remove_tree(destination / name)
    written, parents = [], set()
    for name in sorted(name for name, stamp in source.items() if stamp not in (target.get(name), _UNUSABLE)):
        if (parent := name.rpartition("/")[0]) not in parents:
            if not _is_direct(destination, name):
                raise OSError(f"{name} lies behind a symbolic link")
            (destination / parent).mkdir(parents=True, exist_ok=True)
            parents.add(parent)
        if source[name] == _FOLDER:
            (destination / name).mkdir(exist_ok=True)
            parents.add(name)
        else:
            shutil.copy2(f"{origin}/{name}", f"{destination}/{name}", follow_symlinks=False)
            written.append(name)
    return written


def _relocate(origin: Path, destination: Path, stamps: _Stamps, moved: tuple[Path, Path]) -> None:
    """A stored file is replaced and never rewritten, so two stores can share one that does not name the path."""
    old, new = map(os.fsencode, moved)
    old_url, new_url = quote(old).encode(), quote(new).encode()
    destination.mkdir(parents=True)
    for folder in {name if stamp == _FOLDER else name.rpartition("/")[0] for name, stamp in stamps.items()}:
        (destination / folder).mkdir(parents=True, exist_ok=True)
    for name in (name for name, stamp in stamps.items() if stamp != _FOLDER):
        source, path = f"{origin}/{name}", f"{destination}/{name}"
        if stat.S_ISLNK(os.lstat(source).st_mode):
            Path(path).symlink_to(os.fsdecode(bytes(Path(source).readlink()).replace(old, new)))
            continue
        with open(source, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read()
        if old in content or old_url in content:
            Path(path).write_bytes(content.replace(old, new).replace(old_url, new_url))
            shutil.copystat(source, path)
        else:
            os.link(source, path)


def _is_direct(root: Path, name: str) -> bool:
    return (root / name).parent.resolve() == root.resolve() / Path(name).parent
