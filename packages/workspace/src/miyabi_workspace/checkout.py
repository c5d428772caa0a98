"""Disposable checkouts for untrusted code.

Each has a `.git` of its own, for tools that want one, which we never read once it has been handed over.
We look at its files through the mirror, with an index kept where the untrusted code cannot write.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from miyabi_process import Git
from miyabi_workspace.mirror import Mirror

_PRISTINE = "pristine.git"


@dataclass(frozen=True)
class Workspace:
    path: Path
    git: Git

    def tree(self) -> str:
        """The files as they are now, less what git ignores."""
        # Not `git add`, which would run git inside a nested repository, under that one's configuration.
        changed = set(self.git.paths("ls-files", "-z", "--modified", "--others", "--exclude-standard"))
        present = {name for name in changed if self._is_entry(name)}
        # Removals go first and by force: a path may now lie behind a file or a symbolic link.
        for flag, names in (("--force-remove", changed - present), ("--add", present)):
            if names:
                self.git("update-index", flag, "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, names)))
        return self.git("write-tree")

    def switch(self, tree: str) -> None:
        """Make the tracked files those of `tree`, touching only what differs. Untracked files stay."""
        self.git("read-tree", "--reset", "-u", tree)

    def restore(
        self, commit: str, overlay: Sequence[tuple[str, str, str]] = (), keep: Collection[str] = ()
    ) -> None:
        """Become a fresh checkout of `commit`, but for the untracked paths in `keep`.

        `overlay` lays (mode, blob, path) entries over it; a mode of zeros takes the path away.
        """
        self.switch(commit)
        if overlay:
            rows = (os.fsencode(f"{mode} {blob}\t{path}\0") for mode, blob, path in overlay)
            self.git("update-index", "-z", "--index-info", stdin=b"".join(rows))
        for name in self.untracked():
            if name not in keep:
                remove_tree(self.path / name)
        if present := [os.fsencode(path) + b"\0" for mode, _, path in overlay if int(mode)]:
            self.git("checkout-index", "--force", "-u", "-z", "--stdin", stdin=b"".join(present))
        # Checks that ask git about the checkout must hear of this commit, and of nothing a run left.
        own = self.path / ".git"
        remove_tree(own)
        shutil.copytree(self.path.parent / _PRISTINE, own)
        shutil.copy2(self.path.parent / "index", own / "index")
        (own / "HEAD").write_text(f"{commit}\n")

    def untracked(self) -> list[str]:
        """Ignored or not. A folder with nothing tracked in it is named as a whole."""
        return [name.rstrip("/") for name in self.git.paths("ls-files", "-z", "--others", "--directory")]

    def _is_entry(self, name: str) -> bool:
        path = self.path / name
        return path.parent.resolve() == path.parent and (path.is_symlink() or path.is_file())


def check_out(mirror: Mirror, commit: str, folder: Path) -> Workspace:
    """A real checkout of `commit`, with history and tags, at `folder/tree`. Only that path may be exposed."""
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    path, index = folder / "tree", folder / "index"
    outside = Git(folder, mirror.git.env, mirror.git.cancel).sealed()
    no_push = f"--config=remote.origin.pushurl={os.devnull}"
    outside(
        "clone", "--quiet", "--shared", "--no-checkout", "--template=", no_push, str(mirror.path), str(path)
    )
    shutil.copytree(path / ".git", folder / _PRISTINE)
    outside.at(path).with_settings({"checkout.workers": "0"})("checkout", "--quiet", "--detach", commit)
    # The copy keeps the index's own time, by which git spots files changed within the same second.
    shutil.copy2(path / ".git" / "index", index)
    ours = outside.at(path).with_env(
        GIT_DIR=str(mirror.path), GIT_WORK_TREE=str(path), GIT_INDEX_FILE=str(index)
    )
    return Workspace(path, ours.with_settings({"submodule.recurse": "false"}))


@contextmanager
def scratch_workspace(mirror: Mirror, commit: str, parent: Path) -> Iterator[Workspace]:
    """A checkout under `parent` that is removed with the block. Its name says which process owns it."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))
    try:
        yield check_out(mirror, commit, folder)
    finally:
        remove_tree(folder)


def remove_tree(folder: Path) -> None:
    """Remove a folder in which a build may have left read-only directories, or whatever took its place."""
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        return
    with suppress(OSError):
        folder.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
    for parent, directories, files in os.walk(folder):
        for path in (Path(parent, name) for name in directories + files):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
