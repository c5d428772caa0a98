"""What is kept between judgements. No engine or check is given these folders, and all of it can be lost."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from miyabi_contract import Model
from miyabi_gate.running.run import Run
from miyabi_workspace import remove_tree

FORMAT = 1
_RESULT_SECONDS = 24 * 3600
_INSTALLS_KEPT = 2
# Tools write here as they run.
_VOLATILE = frozenset({"__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock"})


class Install(Model):
    """What a set-up left. Unless `complete`, it also builds from the source, and must run on every tree."""

    paths: tuple[str, ...]
    complete: bool


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps([FORMAT, *parts]).encode()).hexdigest()[:32]


def load_run(folder: Path, key: str) -> Run | None:
    try:
        return None if _expired(folder / key) else Run.model_validate_json((folder / key).read_bytes())
    except (OSError, ValidationError):
        return None


def save_run(folder: Path, key: str, run: Run) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in filter(_expired, folder.iterdir()):
        old.unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as draft:
        draft.write(run.model_dump_json())
    Path(draft.name).replace(folder / key)


def _expired(path: Path) -> bool:
    """The machine's tools change under a commit's results."""
    try:
        return time.time() - path.stat().st_mtime > _RESULT_SECONDS
    except FileNotFoundError:
        return True


def load_install(folder: Path) -> Install | None:
    try:
        return Install.model_validate_json((folder / "install.json").read_bytes())
    except (OSError, ValidationError):
        return None


def save_install(folder: Path, install: Install, root: Path) -> None:
    """The caller alone uses `folder` and its siblings, of which the oldest make way."""
    remove_tree(folder)
    folder.mkdir(parents=True)
    for old in sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_INSTALLS_KEPT]:
        remove_tree(old)
    copy_paths(install.paths, root, folder / "files")
    (folder / "install.json").write_text(install.model_dump_json(), encoding="utf-8")


def copy_paths(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        path = target / name
        if path.parent.resolve() != target.resolve() / Path(name).parent:
            continue  # A link in the tree must not steer the copy.
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_tree(path)
        if (source / name).is_dir() and not (source / name).is_symlink():
            shutil.copytree(source / name, path, symlinks=True)
        else:
            shutil.copy2(source / name, path, follow_symlinks=False)


def fingerprint(root: Path, names: Iterable[str]) -> int:
    """Changes when any file under `names` does: no program can set a change time."""
    marks = []
    pending = [str(root / name) for name in names]
    while pending:
        path = Path(pending.pop())
        try:
            if path.is_symlink() or not path.is_dir():
                marks.append((str(path), path.lstat().st_ctime_ns))
                continue
            with os.scandir(path) as entries:
                for entry in (entry for entry in entries if entry.name not in _VOLATILE):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        marks.append((entry.path, entry.stat(follow_symlinks=False).st_ctime_ns))
        except OSError:
            marks.append((str(path), -1))
    return hash(frozenset(marks))
