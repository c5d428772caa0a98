"""Bubblewrap. The file system starts empty, so that whatever is not named here is out of sight."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from miyabi_process import run
from miyabi_workspace.sandbox.links import route, within
from miyabi_workspace.sandbox.seam import Access
from miyabi_workspace.sandbox.visibility import Plan, Sight, Visibility

# No --new-session: the child has no terminal, and must stay in the group that we end.
_ISOLATION = ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"]
_ISOLATION += ["--dev", "/dev", "--proc", "/proc"]
_SHARED_MEMORY = Path("/dev/shm")
_PAGE = 1 << 16


@cache
def fault(program: str, *options: str) -> str | None:
    """Why this `bwrap` cannot confine anything here, as in most containers; None if it can."""
    argv = [program, "--ro-bind", "/", "/", *_ISOLATION, *options, "/bin/sh", "-c", ":"]
    done = run(argv, cwd=Path("/"), env={}, timeout=30)
    return None if done.ok else done.err.strip().removeprefix("bwrap: ") or f"exit code {done.code}"


@dataclass(frozen=True)
class Bubblewrap:
    """The folders that it keeps in memory hold `memory` bytes together."""

    program: str
    visibility: Visibility
    memory: int
    name: str = "bubblewrap"
    unconfined: str | None = None

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]:
        """With the machine's network."""
        return [*self.prefix(argv[0], access, {}, own_network=False), *argv]

    def prefix(
        self, program: str, access: Access, files: Mapping[Path, Path], *, own_network: bool
    ) -> list[str]:
        """What goes in front of a command. `files` are laid over those of the same name."""
        plan = self.visibility.plan(Path(program), access)
        plan.places[_SHARED_MEMORY] = "scratch"
        for path in files:
            plan.links |= route(path)[1]
        laid = [
            word
            for path, ours in files.items()
            if (real := route(path)[0])
            for word in ("--ro-bind", str(ours), str(real))
        ]
        # These two are in memory as well, and cannot be given a size.
        closed = ["--remount-ro", "/dev", "--remount-ro", "/"]
        network = ["--unshare-net"] if own_network else []
        cwd = ["--chdir", str(access.cwd.resolve())]
        return [self.program, *_ISOLATION, *self._mounts(plan), *laid, *closed, *network, *cwd, "--"]

    def _mounts(self, plan: Plan) -> list[str]:
        words: list[str] = []
        made: dict[str, Sight] = {}
        sizes = self._sizes(plan)
        # Parents first, so that the more particular mount lies on top.
        for path, how in sorted(plan.places.items(), key=lambda place: len(place[0].parts)):
            if how == "read" and _beneath(path, made) == "read":
                continue
            made[str(path)] = how
            if how in ("read", "write"):
                words += ["--ro-bind" if how == "read" else "--bind", str(path), str(path)]
            elif how == "scratch":
                words += self._tmpfs(path, sizes[path]) if path in sizes else ["--dir", str(path)]
            else:
                words += self._tmpfs(path, _PAGE) if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        for link, target in plan.links.items():
            if _beneath(link, made) in ("scratch", "hidden"):
                words += ["--symlink", target, str(link)]
        return words

    def _sizes(self, plan: Plan) -> dict[Path, int]:
        """For each scratch folder that does not lie in another. Half is for temporary files."""
        places = {str(path): how for path, how in plan.places.items()}
        mounts = [path for path in plan.having("scratch") if _beneath(path, places) != "scratch"]
        temporary = Path(self.visibility.env.get("TMPDIR") or "/tmp").resolve()
        main = max((path for path in mounts if within(temporary, [path])), default=None)
        shares = {path: 2 if path == main else 2 * len(mounts) for path in mounts}
        return {path: max(_PAGE, self.memory // share // _PAGE * _PAGE) for path, share in shares.items()}

    def _tmpfs(self, path: Path, size: int) -> list[str]:
        """Before 0.7, or if it is setuid, bubblewrap sets no size. The limit on memory counts the folder anyway."""
        sized = not fault(self.program, "--size", str(_PAGE), "--tmpfs", str(_SHARED_MEMORY))
        return [*(["--size", str(size)] if sized else []), "--tmpfs", str(path)]


def _beneath(path: Path, made: Mapping[str, Sight]) -> Sight:
    name = str(path)
    while name := name.rpartition("/")[0]:
        if name in made:
            return made[name]
    return made.get("/", "hidden")
