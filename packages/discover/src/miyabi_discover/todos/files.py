"""List the files that git does not ignore, inside a repository or outside one."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from miyabi_process import Git

# Outside a repository there is often no .gitignore to say that these are not the user's code.
_INSTALLED = ("node_modules", "site-packages", "__pycache__", ".venv", ".git")
_LIST = ("ls-files", "-z", "--others", "--exclude-standard")


def is_versioned(git: Git, path: Path) -> bool:
    """Whether `path` is in a working tree, and not ignored there."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, f"./{path.name}")
    return git.at(folder).attempt("check-ignore", "--quiet", name).code == 1


def files_under(git: Git, folder: Path) -> list[str]:
    """Paths relative to `folder`. One that is itself ignored was asked for by name, and is listed all the same."""
    if is_versioned(git, folder) or _is_top(git, folder):
        names = git.at(folder).paths(*_LIST, "--cached")
        # Submodules and nested repositories have backlogs of their own. A conflict lists a file thrice.
        return sorted({name for name in names if not name.endswith("/")})
    return sorted(_unversioned(git, folder))


def _is_top(git: Git, folder: Path) -> bool:
    """A .gitignore that starts with `*` matches the repository's own root."""
    found = git.at(folder).attempt("rev-parse", "--is-inside-work-tree", "--show-prefix")
    return found.ok and found.out.split() == ["true"]


def _unversioned(git: Git, folder: Path) -> Iterator[str]:
    # An empty repository elsewhere lets git apply the folder's .gitignore files without writing to it.
    with tempfile.TemporaryDirectory(prefix="miyabi-") as empty:
        git("init", "--quiet", "--bare", "--template=", empty)
        borrowed = git.at(folder).with_env(GIT_DIR=empty, GIT_WORK_TREE=str(folder))
        names = borrowed.paths(*_LIST, *(f"--exclude={name}" for name in _INSTALLED))
    for name in names:
        if name.endswith("/"):
            yield from (name + inner for inner in files_under(git, folder / name))
        else:
            yield name
