"""What four candidates cost in wall time beside one."""

import statistics
import time

from support.bench import Row
from support.forges import open_hub
from support.workshop import Workshop

RUNS = 3


def measure(scratch, env):
    # Each candidate makes a change of its own, and the check takes no time.
    engine = {"command": ["sh", "-c", 'sleep 5; echo "$MIYABI_ISSUE $MIYABI_CANDIDATE" > NOTES.md']}
    times = {1: [], 4: []}
    with open_hub("local", scratch, env, {"README.md": "A project.\n"}) as hub:
        shop = Workshop(hub, engine=engine, checks={"test": "true"})
        for count in [1, 4] * RUNS:
            number, started = shop.issue(labels=["type:docs"]), time.perf_counter()
            with shop.start("run", number, f"--candidates={count}") as run:
                run.communicate()
            times[count].append(time.perf_counter() - started)
            assert run.returncode == 0
    one, four = (statistics.median(times[count]) for count in (1, 4))
    work = "`run` with one and with four candidates, a 5 s engine and an instant check"
    return [
        Row(work, f"{one:.1f} s and {four:.1f} s: {four / one:.2f} times", "1.5 times", four <= 1.5 * one)
    ]
