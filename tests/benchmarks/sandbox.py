"""What a listed network and the limits add to one command."""

import statistics
import time

from miyabi_process import Cancel
from miyabi_workspace import Access, SandboxConfig, open_runner
from support.bench import MIYABI, Row, side_by_side
from support.repos import Repo

_RUNS = 21
_LOCKED = '    "resolved": "https://registry.npmjs.org/p{0}/-/p{0}-1.0.0.tgz",\n'


def measure(scratch, env):
    repo = Repo.create(
        scratch / "project", env, {"package-lock.json": "".join(map(_LOCKED.format, range(2000)))}
    )
    (work := scratch / "work").mkdir()
    runners = [
        open_runner(SandboxConfig(mode="required", network=network), env, Cancel(), checkout=repo.path)
        for network in ("open", "listed")
    ]
    rows = []
    for what, registries in (("a check", False), ("a set-up, with 2,000 locked packages", True)):
        times = [[], []]
        for _ in range(_RUNS):
            for runner, taken in zip(runners, times, strict=True):
                started = time.perf_counter()
                assert runner.run(["true"], Access(work, registries=registries), timeout=30).ok
                taken.append(time.perf_counter() - started)
        rows.append(_row(f"What `listed` adds to {what}", *map(statistics.median, times)))
    return [*rows, _whole_command(scratch, env)]


def _whole_command(scratch, env):
    """Includes the imports that a process pays for once."""
    commands = []
    for network in ("open", "listed"):
        config = f'[checks]\ntest = "true"\n[sandbox]\nmode = "required"\nnetwork = "{network}"\n'
        repo = Repo.create(scratch / network, env, {".miyabi.toml": config})
        repo.write({"README.md": "New.\n"})
        commands.append(["sh", "-c", 'cd "$1" && exec "$0" prove --fresh', MIYABI, repo.path])
    times = side_by_side(commands, cwd=scratch, env=env, runs=_RUNS)
    return _row("What `listed` adds to a `prove` that runs its check twice", *times)


def _row(work, before, after):
    return Row(work, f"{after - before:.3f} s, to {before:.3f} s", "0.1 s", after - before <= 0.1)
