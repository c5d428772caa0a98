"""Measure what one sandbox's processes use together.

It needs no cgroup, and unlike `ulimit -v` it does not count the address space that Node, Go and the JVM reserve
without using it.
"""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from miyabi_process import run


class Use(NamedTuple):
    """Named as the settings that limit them. Sizes are in bytes."""

    processes: int = 0
    memory: int = 0
    written: int = 0


class Meter(Protocol):
    def read(self, room: int) -> Use:
        """Memory may be overstated, as long as it stays within `room`."""

    def is_full(self) -> bool:
        """Whether a folder that is kept in memory has reached its size."""

    def end(self) -> None: ...

    def close(self) -> None: ...


@dataclass
class NamespaceMeter:
    """Reads the own /proc of the bubblewrap that `supervisor` has started, which writes to `folders`."""

    supervisor: int
    folders: tuple[Path, ...]
    _first: int | None = None
    # Held open, so that they can be measured once more after the sandbox has gone.
    _scratch: list[int] = field(default_factory=list)
    _writes_to_memory: bool = False

    def read(self, room: int) -> Use:
        if not (first := self._first or self._find()):
            return Use()
        processes = [path for path in Path(f"/proc/{first}/root/proc").iterdir() if path.name.isdigit()]
        scratch = sum(
            (disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in map(os.statvfs, self._scratch)
        )
        memory = scratch + 1024 * _total(processes, "status", "RssAnon|RssShmem|VmSwap")
        if memory > room:
            # The quick figure counts shared pages once for each process.
            memory = scratch + 1024 * _total(processes, "smaps_rollup", "Pss_Anon|Pss_Shmem|SwapPss")
        # A process's count includes that of its children that have ended.
        written = scratch + _total(processes, "io", "write_bytes")
        if self._writes_to_memory:
            # A folder or output on the machine's tmpfs shows only in this count, which takes in pipes too.
            written = max(written, _total(processes, "io", "wchar"))
        # The first is bubblewrap's own.
        return Use(len(processes) - 1, memory, written)

    def is_full(self) -> bool:
        return any(not os.statvfs(folder).f_bfree for folder in self._scratch)

    def end(self) -> None:
        if self._first:
            os.kill(self._first, signal.SIGKILL)

    def close(self) -> None:
        for folder in self._scratch:
            os.close(folder)

    def _find(self) -> int | None:
        first = next((first for bwrap in _children(self.supervisor) for first in _children(bwrap)), None)
        root = Path(f"/proc/{first}/root")
        # Until the sandbox is set up, this is still the machine's own /proc.
        if first is None or (root / "proc").stat().st_dev == Path("/proc").stat().st_dev:
            return None
        mounts = os.fsdecode(Path(f"/proc/{first}/mountinfo").read_bytes())
        table = os.fsdecode(Path("/proc/self/mountinfo").read_bytes())
        ours = dict(re.findall(r"^\d+ \d+ (\S+) .* - (\S+) ", table, re.M))
        devices = (folder.stat().st_dev for folder in self.folders)
        self._writes_to_memory = "tmpfs" in (ours.get(f"{os.major(one)}:{os.minor(one)}") for one in devices)
        self._first = first
        for device, place in re.findall(r"^\d+ \d+ (\S+) / /(\S+) rw.* - tmpfs ", mounts, re.M):
            if device not in ours:
                self._scratch.append(os.open(root / _unescaped(place), os.O_RDONLY | os.O_DIRECTORY))
        return first


@dataclass
class TreeMeter:
    """Asks `ps` about the descendants of `supervisor`, as macOS has no /proc. It cannot see what they write."""

    supervisor: int
    _found: list[int] = field(default_factory=list)

    def read(self, room: int) -> Use:
        listing = run(["/bin/ps", "-A", "-o", "pid=,ppid=,rss="], cwd=Path("/"), env={}, timeout=30).out
        rows = [tuple(map(int, line.split())) for line in listing.splitlines()]
        self._found, memory, parents = [], 0, {self.supervisor}
        while children := {pid: size for pid, parent, size in rows if parent in parents}:
            self._found += children
            memory, parents = memory + 1024 * sum(children.values()), set(children)
        return Use(len(self._found), memory)

    def is_full(self) -> bool:
        return False

    def end(self) -> None:
        for pid in self._found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        self._found = []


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


def _unescaped(place: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place)
