"""Name this process so that another one, perhaps elsewhere, can tell whether it has died."""

import hashlib
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


def process_id() -> str:
    return f"{_machine()}:{os.getpid()}"


def is_dead(process: str) -> bool:
    """True only for a process of this machine that is known to be gone."""
    machine, _, pid = process.partition(":")
    if machine != _machine() or sys.platform == "win32":
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


@cache
def _machine() -> str:
    # CI runners and containers share host names, so the boot and the pid namespace count too.
    # Hashed, because the id is stored where others can read it.
    parts = [platform.node()]
    with suppress(OSError):
        parts += [
            Path("/proc/sys/kernel/random/boot_id").read_text(),
            str(Path("/proc/self/ns/pid").readlink()),
        ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]
