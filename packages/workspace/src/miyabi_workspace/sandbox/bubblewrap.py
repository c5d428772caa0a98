"""Bubblewrap. The file system starts empty, so that whatever is not named here is out of sight."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from miyabi_process import run
from miyabi_workspace.sandbox.links import route, within
from miyabi_workspace.sandbox.seam import Access
from miyabi_workspace.sandbox.toolchains import SYSTEM, needed_by, scratch_folders, toolchains

# No --new-session: the child has no terminal, and must stay in the group that we end.
_ISOLATION = ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"]
_ISOLATION += ["--dev", "/dev", "--proc", "/proc"]
# Readable by root even without capabilities.
_SYSTEM_SECRETS = (
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
)
_READ, _WRITE, _EMPTY, _BLANK = "--ro-bind", "--bind", "--tmpfs", "blank"


@cache
def fault(program: str) -> str | None:
    """Why this `bwrap` cannot confine anything here, as in most containers; None if it can."""
    argv = [program, "--ro-bind", "/", "/", *_ISOLATION, "/bin/sh", "-c", ":"]
    done = run(argv, cwd=Path("/"), env={}, timeout=30)
    return None if done.ok else done.err.strip().removeprefix("bwrap: ") or f"exit code {done.code}"


@dataclass
class _Plan:
    """Mounts by real path, and the symbolic links by which programs know those paths."""

    mounts: dict[Path, str] = field(default_factory=dict)
    links: dict[Path, str] = field(default_factory=dict)

    def add(self, how: str, paths: Iterable[Path], *, never: Sequence[Path] = ()) -> None:
        """Leaves out a path that would uncover the whole of a folder in `never`."""
        for path in dict.fromkeys(paths):
            real, links = route(path)
            if real and not any(within(folder, [real]) for folder in never):
                self.mounts[real] = how
                self.links |= links

    def arguments(self) -> list[str]:
        words: list[str] = []
        made: dict[str, str] = {}
        # Parents first, so that the more particular mount lies on top.
        for path, how in sorted(self.mounts.items(), key=lambda mount: len(mount[0].parts)):
            if how == _READ and _beneath(path, made) == _READ:
                continue
            made[str(path)] = how
            source = {_EMPTY: [_EMPTY], _BLANK: [_READ, os.devnull]}.get(how, [how, str(path)])
            words += [*source, str(path)]
        for link, target in self.links.items():
            if _beneath(link, made) == _EMPTY:
                words += ["--symlink", target, str(link)]
        return words


def _beneath(path: Path, made: Mapping[str, str]) -> str:
    name = str(path)
    while name := name.rpartition("/")[0]:
        if name in made:
            return made[name]
    return made.get("/", _EMPTY)


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    env: Mapping[str, str] = field(repr=False)
    checkout: Path
    readable: Sequence[Path]
    name: str = "bubblewrap"
    unconfined: str | None = None

    @cached_property
    def _private(self) -> list[Path]:
        folders = [path.resolve() for path in (*scratch_folders(self.env), self.checkout)]
        return [folder for folder in folders if not any(within(system, [folder]) for system in SYSTEM)]

    @cached_property
    def _shared(self) -> _Plan:
        plan = _Plan()
        plan.add(_READ, [*SYSTEM, Path("/etc/resolv.conf")])
        for secret in map(Path, _SYSTEM_SECRETS):
            plan.add(_EMPTY if secret.is_dir() else _BLANK, [secret])
        plan.add(_EMPTY, [*scratch_folders(self.env), self.checkout], never=SYSTEM)
        # A home or a cache that does not exist yet is still expected to be writable.
        missing = [path for path in self._private if not path.exists() and not within(path, SYSTEM)]
        plan.mounts |= dict.fromkeys((path for path in missing if not within(path, plan.mounts)), _EMPTY)
        plan.add(_READ, toolchains(self.env, self.checkout), never=self._private)
        return plan

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]:
        """With the machine's network."""
        return [self.program, *self._options(Path(argv[0]), access), "--", *argv]

    def isolate(self, program: str, access: Access, files: Mapping[Path, Path]) -> list[str]:
        """What goes in front of a command that is to have a network of its own, and `files` over the system's."""
        laid = [(_READ, str(ours), str(real)) for path, ours in files.items() if (real := route(path)[0])]
        options = self._options(Path(program), access, [word for words in laid for word in words])
        return [self.program, *options, "--unshare-net", "--"]

    def _options(self, program: Path, access: Access, last: Sequence[str] = ()) -> list[str]:
        plan = _Plan(dict(self._shared.mounts), dict(self._shared.links))
        plan.add(_READ, self.readable)
        cwd = access.cwd.resolve()
        theirs = [cwd, *(path.resolve() for path in access.writable if not path.is_symlink())]
        if (
            program.is_absolute()
            and not within(program.parent.resolve(), theirs)
            and _honest(program, theirs)
        ):
            plan.add(_READ, needed_by(program, self.checkout), never=self._private)
        plan.add(_READ if access.read_only else _WRITE, [access.cwd])
        for how, paths in ((_WRITE, access.writable), (_READ, access.readable)):
            for path in (path for path in paths if _honest(path, theirs)):
                if path.is_symlink():
                    # An earlier run may have left it in a cache, pointing at anything: show the link alone.
                    plan.links |= route(path)[1]
                else:
                    plan.add(how, [path])
        return [*plan.arguments(), *last, *_ISOLATION, "--remount-ro", "/", "--chdir", str(cwd)]


def _honest(path: Path, theirs: Sequence[Path]) -> bool:
    """Whether the way to `path` is free of links that untrusted code could have made."""
    return not any(within(link, theirs) for link in route(path)[1])
