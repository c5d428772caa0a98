"""Hold all of the user's sandboxes on this machine to the limits together.

Each running command keeps a file in one folder, with its limits and its use, and reads those of the others.
"""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from miyabi_contract.settings import FILE_NAME
from miyabi_workspace.locks import is_locked, locked
from miyabi_workspace.sandbox.meters import Meter, Use
from miyabi_workspace.settings import SandboxConfig, bytes_in

_SHARE_OF_MEMORY = 0.75
# Beside commands that use less than this share, one may pass a limit by itself, and so be blamed for it.
_NEGLIGIBLE = 0.1
_ENTRY_BYTES = 200


def memory_limit(config: SandboxConfig) -> str:
    if config.memory:
        return config.memory
    return f"{_SHARE_OF_MEMORY * os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 2**30:.1f}G"


class Breach(NamedTuple):
    """`limit` names the setting and its value. Unless the command passed it `alone`, it is not to blame."""

    limit: str
    alone: bool


@dataclass
class Limits:
    config: SandboxConfig
    meter: Meter
    entry: Path
    descriptor: int | None
    _crowded: bool = False

    def breach(self) -> Breach | None:
        """Of the commands that pass a limit together, the one that uses most has to go."""
        config = self.config
        most = Use(config.processes, bytes_in(memory_limit(config)), bytes_in(config.written))
        others = self._others(most)
        ours = self.meter.read(most.memory - sum(use.memory for use in others.values()))
        if self.descriptor is not None:
            with suppress(OSError):
                os.pwrite(self.descriptor, json.dumps([most, ours]).ljust(_ENTRY_BYTES).encode(), 0)
        was_crowded, self._crowded = self._crowded, False
        for kind, setting in enumerate(Use._fields):
            if ours[kind] > most[kind]:
                return Breach(self._named(setting), alone=True)
            uses = [(use[kind], name) for name, use in (others | {self.entry.name: ours}).items()]
            theirs = sum(use[kind] for use in others.values())
            is_over = ours[kind] + theirs > most[kind] and theirs > _NEGLIGIBLE * most[kind]
            if is_over and max(uses)[1] == self.entry.name:
                # By the second time, the others have given their exact figures too.
                self._crowded = True
                if was_crowded:
                    return Breach(self._named(setting), alone=False)
        return self.full_folder()

    def full_folder(self) -> Breach | None:
        return (
            Breach(f"{self._named('memory')}, of which a temporary folder gets a part", alone=True)
            if self.meter.is_full()
            else None
        )

    def _named(self, setting: str) -> str:
        limit = {
            "processes": f"{self.config.processes} processes",
            "memory": f"{memory_limit(self.config)} of memory",
            "written": f"{self.config.written} written",
        }[setting]
        return f"the sandbox's limit of {limit} (`sandbox.{setting}` in {FILE_NAME})"

    def _others(self, most: Use) -> dict[str, Use]:
        """A project that allows itself more does not count against one that is content with less."""
        found = {}
        for path in self.entry.parent.glob("*"):
            with suppress(OSError, ValueError):
                limits, use = json.loads(path.read_bytes())
                if not is_locked(path):
                    path.unlink()
                elif path != self.entry:
                    found[path.name] = Use(
                        *(n * (its <= our) for n, its, our in zip(use, limits, most, strict=True))
                    )
        return found


@contextmanager
def limits_for(config: SandboxConfig, meter: Meter, folder: Path) -> Iterator[Limits]:
    """If `folder` cannot be written to, the command is still held to the limits by itself."""
    entry, descriptor = folder / secrets.token_hex(8), None
    with ExitStack() as stack:
        stack.callback(meter.close)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = stack.enter_context(locked(entry))
            stack.callback(entry.unlink, missing_ok=True)
        yield Limits(config, meter, entry, descriptor)
