"""Measure what a sandbox's processes use together, and say which limit they have passed.

This reads the sandbox's own /proc. It needs no cgroup, and unlike `ulimit -v` it does not count the address
space that Node, Go and the JVM reserve without using it.
"""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from miyabi_contract.settings import FILE_NAME
from miyabi_workspace.settings import SandboxConfig, bytes_in

_SHARE_OF_MEMORY = 0.75


def memory_limit(config: SandboxConfig) -> str:
    if config.memory:
        return config.memory
    return f"{_SHARE_OF_MEMORY * os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 2**30:.1f}G"


@dataclass
class Limits:
    """`parent` is bubblewrap's process, whose child is the first of the sandbox. It writes to `folders`."""

    config: SandboxConfig
    parent: int
    folders: tuple[Path, ...]
    _first: int | None = None
    _scratch: tuple[str, ...] = ()
    _writes_to_memory: bool = False

    def enforce(self) -> str | None:
        """End the sandbox if it has passed a limit, and say which."""
        with suppress(OSError):
            if (first := self._first or self._find()) and (
                passed := self._passed(Path(f"/proc/{first}/root"))
            ):
                os.kill(first, signal.SIGKILL)
                return "went over the sandbox's limit of {} (`sandbox.{}` in {})".format(*passed, FILE_NAME)
        return None

    def _find(self) -> int | None:
        first = next(_children(self.parent), None)
        root = Path(f"/proc/{first}/root")
        # Until the sandbox is set up, this is still the machine's own /proc.
        if first is None or (root / "proc").stat().st_dev == Path("/proc").stat().st_dev:
            return None
        mounts = Path(f"/proc/{first}/mountinfo").read_text(errors="surrogateescape")
        table = Path("/proc/self/mountinfo").read_text(errors="replace")
        ours = dict(re.findall(r"^\d+ \d+ (\S+) .* - (\S+) ", table, re.M))
        devices = (folder.stat().st_dev for folder in self.folders)
        self._writes_to_memory = "tmpfs" in (ours.get(f"{os.major(one)}:{os.minor(one)}") for one in devices)
        found = re.findall(r"^\d+ \d+ (\S+) / /(\S+) rw.* - tmpfs ", mounts, re.M)
        self._scratch = tuple(_unescaped(place) for device, place in found if device not in ours)
        self._first = first
        return first

    def _passed(self, root: Path) -> tuple[str, str] | None:
        config = self.config
        processes = [path for path in (root / "proc").iterdir() if path.name.isdigit()]
        # The first is bubblewrap's own.
        if len(processes) - 1 > config.processes:
            return f"{config.processes} processes", "processes"
        # The sandbox's HOME and /tmp are held in memory.
        scratch = sum(_used(root / place) for place in self._scratch)
        memory = memory_limit(config)
        room = (bytes_in(memory) - scratch) / 1024
        # The quick figure counts shared pages once for each process, so the slow one has to confirm it.
        if (
            _total(processes, "status", "RssAnon|RssShmem|VmSwap") > room
            and _total(processes, "smaps_rollup", "Pss_Anon|Pss_Shmem|SwapPss") > room
        ):
            return f"{memory} of memory", "memory"
        # A process's count includes that of its children that have ended.
        written = scratch + _total(processes, "io", "write_bytes")
        if self._writes_to_memory:
            # A folder or output on the machine's tmpfs shows only in this count, which takes in pipes too.
            written = max(written, _total(processes, "io", "wchar"))
        if written > bytes_in(config.written):
            return f"{config.written} written", "written"
        return None


def _children(parent: int) -> Iterator[int]:
    for pid in sorted(
        (int(path.name) for path in Path("/proc").glob("[0-9]*")), key=lambda pid: pid < parent
    ):
        with suppress(OSError, IndexError):
            if int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]) == parent:
                yield pid


def _total(processes: list[Path], file: str, fields: str) -> int:
    total, pattern = 0, re.compile(rf"^(?:{fields}):\s+(\d+)".encode(), re.M)
    for process in processes:
        with suppress(OSError):
            total += sum(map(int, pattern.findall((process / file).read_bytes())))
    return total


def _used(folder: Path) -> int:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return 0
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def _unescaped(place: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place)
