"""Which paths a command may read and write, and which are hidden from it, whatever sandbox enforces that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from miyabi_workspace.sandbox.indexes import holds_logins
from miyabi_workspace.sandbox.links import route, within
from miyabi_workspace.sandbox.seam import Access
from miyabi_workspace.sandbox.toolchains import SYSTEM, needed_by, scratch_folders, toolchains

# `scratch` is a folder that is hidden and can be written to all the same.
Sight = Literal["read", "write", "scratch", "hidden"]

# Readable by root even without capabilities.
_SYSTEM_SECRETS = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private"


@dataclass
class Plan:
    """Places by real path, and the symbolic links by which programs know them."""

    places: dict[Path, Sight] = field(default_factory=dict)
    links: dict[Path, str] = field(default_factory=dict)

    def add(self, how: Sight, paths: Iterable[Path], *, never: Sequence[Path] = ()) -> None:
        """Leaves out a path that would uncover the whole of a folder in `never`."""
        for path in dict.fromkeys(paths):
            real, links = route(path)
            if real and not any(within(folder, [real]) for folder in never):
                self.places[real] = how
                self.links |= links

    def having(self, *sights: Sight) -> list[Path]:
        return [path for path, how in self.places.items() if how in sights]


@dataclass(frozen=True)
class Visibility:
    """`checkout` is the user's own. `readable` is what the user or the mirror adds."""

    env: Mapping[str, str] = field(repr=False)
    checkout: Path
    readable: Sequence[Path]

    def plan(self, program: Path, access: Access) -> Plan:
        plan = Plan(dict(self._shared.places), dict(self._shared.links))
        plan.add("read", (path for path in self.readable if access.set_up or not holds_logins(path)))
        theirs = [
            access.cwd.resolve(),
            *(path.resolve() for path in access.writable if not path.is_symlink()),
        ]
        if (
            program.is_absolute()
            and not within(program.parent.resolve(), theirs)
            and _honest(program, theirs)
        ):
            plan.add("read", needed_by(program, self.checkout), never=self._private)
        plan.add("read" if access.read_only else "write", [access.cwd])
        asked: dict[Sight, tuple[Path, ...]] = {"write": access.writable, "read": access.readable}
        for how, paths in asked.items():
            for path in (path for path in paths if _honest(path, theirs)):
                if path.is_symlink():
                    # An earlier run may have left it in a cache, pointing at anything: show the link alone.
                    plan.links |= route(path)[1]
                else:
                    plan.add(how, [path])
        return plan

    @cached_property
    def _private(self) -> list[Path]:
        folders = [path.resolve() for path in (*scratch_folders(self.env), self.checkout)]
        return [folder for folder in folders if not any(within(system, [folder]) for system in SYSTEM)]

    @cached_property
    def _shared(self) -> Plan:
        plan = Plan()
        plan.add("read", [*SYSTEM, Path("/etc/resolv.conf")])
        plan.add("hidden", map(Path, _SYSTEM_SECRETS.split()))
        plan.add("scratch", [*scratch_folders(self.env), self.checkout], never=SYSTEM)
        # A home or a cache that does not exist yet is still expected to be writable.
        missing = [path for path in self._private if not path.exists() and not within(path, SYSTEM)]
        plan.places |= dict.fromkeys([path for path in missing if not within(path, plan.places)], "scratch")
        plan.add("read", toolchains(self.env, self.checkout), never=self._private)
        return plan


def _honest(path: Path, theirs: Sequence[Path]) -> bool:
    """Whether the way to `path` is free of links that untrusted code could have made."""
    return not any(within(link, theirs) for link in route(path)[1])
