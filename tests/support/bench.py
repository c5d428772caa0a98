"""What every benchmark shares. Each module of tests/benchmarks has `measure(scratch, env) -> list[Row]`."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support.tools import TOOLS

MIYABI = str(Path(sys.executable).with_name("miyabi"))
PEERS = TOOLS / "peers"


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    target: str
    met: bool


def peer(name):
    """`gh`, `leasot` or npm's `miyabi`, as `nox -s bench` installs them."""
    paths = [PEERS / "node_modules" / ".bin" / name, PEERS / "conda" / "bin" / name]
    return str(next(path for path in paths if path.exists()))


def side_by_side(commands, *, cwd, env, runs=11, codes=(0,)):
    """Each command's median wall time in seconds, after a warm-up. Runs alternate, so drift hits all alike."""
    times = [[] for _ in commands]
    for _ in range(runs + 1):
        for argv, taken in zip(commands, times, strict=True):
            started = time.perf_counter()
            done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
            taken.append(time.perf_counter() - started)
            assert done.returncode in codes, done.stderr
    return [statistics.median(taken[1:]) for taken in times]
