"""Tell a fault of the machine from a failure of the program that ran on it.

What a program prints is never enough, since tests print such errors on purpose: the machine has to bear it out.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_process import Completed
from miyabi_workspace.sandbox.seam import Access

_FULL, _NEARLY_FULL = 1 << 20, 256 << 20
_SIGKILL, _SIGXFSZ = 9, 25
_NO_SPACE = re.compile(r"(?i)no space left|ENOSPC|disk (is )?full|not enough (free )?(disk )?space")
_OVER_QUOTA = re.compile(r"(?i)disk quota exceeded|EDQUOT")
_TOO_LARGE = re.compile(r"File too large|: file too large|EFBIG|[Ff]ile size limit exceeded|SIGXFSZ")
_NO_MEMORY = re.compile(
    r"(?i)MemoryError|out of memory|cannot allocate memory|ENOMEM|bad_alloc|allocation (of \d+ bytes )?failed"
    r"|failed to reserve|could not reserve enough space"
)
_KILLED = re.compile(r"\b[Kk]illed\b|SIGKILL|signal:? 9\b|(code|status|Error) (137|-9)\b|worker \S+ crashed")
_NOT_JUDGED = "Nothing was held against the change."


class Machine:
    """What one program runs on. Made before it starts, sampled while it runs, and checked afterwards."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._identity = _identity(access.cwd)
        self._check_folder()
        self._kills = _memory_kills()
        # Where it works, and where its output is kept.
        self.folders = (access.cwd, Path(tempfile.gettempdir()))
        self._least_free = dict.fromkeys(self.folders, sys.maxsize)

    def sample(self) -> None:
        """An installer that runs out of space removes what it wrote, so the end alone would not show it."""
        for folder, least in self._least_free.items():
            with suppress(OSError):
                self._least_free[folder] = min(least, _free(folder))

    def check_run(self, done: Completed) -> None:
        if (most := _inherited("RLIMIT_FSIZE")) is not None and (
            _died_of(done, _SIGXFSZ) or done.largest_output >= most
        ):
            raise _too_large(most)
        killed = _died_of(done, _SIGKILL) and not done.timed_out
        self.check(done.out + done.err, failed=not done.ok, killed=killed)

    def check(self, output: str, *, failed: bool, killed: bool = False) -> None:
        """Raise a `MiyabiError` that names the fault, if there was one."""
        self._check_folder()
        self.sample()
        for folder, free in self._least_free.items():
            if (failed and free < _FULL) or (free < _NEARLY_FULL and _NO_SPACE.search(output)):
                raise _fault(f"The disk that holds {folder} is full", "Free some space")
            if failed and _OVER_QUOTA.search(output) and not _takes_a_file(folder):
                raise _fault(f"Your quota on the disk that holds {folder} is used up", "Free some space")
        if (most := _inherited("RLIMIT_FSIZE")) is not None and (
            _TOO_LARGE.search(output) or most in self._sizes()
        ):
            raise _too_large(most)
        if _memory_kills() > self._kills and (killed or _KILLED.search(output)):
            raise _fault("The machine ran out of memory, and the kernel ended a process", "Free some memory")
        for name, flag in (("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")):
            if (most := _inherited(name)) is not None and _NO_MEMORY.search(output):
                message = f"A command ran out of memory under this shell's limit of {most} bytes"
                raise _fault(message, f"Raise `ulimit {flag}`")

    def _check_folder(self) -> None:
        if self._identity is None or _identity(self._access.cwd) != self._identity:
            message = f"The folder {self._access.cwd} was removed while it was in use"
            raise _fault(message, "Leave Miyabi's cache folder in place while it runs")

    def _sizes(self) -> Iterator[int]:
        """Of what the program was to report."""
        for folder in self._access.writable:
            for parent, _, names in os.walk(folder):
                for name in names:
                    with suppress(OSError):
                        yield Path(parent, name).lstat().st_size


def crowded_out(limit: str) -> MiyabiError:
    message = f"The commands that Miyabi runs on this machine together went over {limit}, so one was ended"
    return _fault(message, "Run fewer at a time or raise that limit")


def _fault(message: str, fix: str) -> MiyabiError:
    return MiyabiError(
        Code.FILE_ERROR, message, suggestion=f"{fix}, then run the command again. {_NOT_JUDGED}"
    )


def _too_large(most: int) -> MiyabiError:
    message = f"A command could not write its output: this shell limits a file's size to {most} bytes"
    return _fault(message, "Raise `ulimit -f`")


def _died_of(done: Completed, number: int) -> bool:
    return done.code in (-number, 128 + number)


def _identity(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None


def _free(folder: Path) -> int:
    if sys.platform == "win32":
        return shutil.disk_usage(folder).free
    disk = os.statvfs(folder)
    if not disk.f_blocks:
        return sys.maxsize  # It does not count.
    return 0 if disk.f_files and not disk.f_favail else disk.f_bavail * disk.f_frsize


def _takes_a_file(folder: Path) -> bool:
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(16 * _FULL))
        file.flush()
        return True
    return False


def _inherited(limit: str) -> int | None:
    """The operator's own `ulimit`, which every command inherits."""
    if sys.platform == "win32":
        return None
    import resource

    soft = resource.getrlimit(getattr(resource, limit))[0]
    return None if soft == resource.RLIM_INFINITY else soft


def _memory_kills() -> int:
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.M):
            return int(found[1])
    return 0
