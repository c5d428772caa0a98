"""An idle tick and `issue list --ready` with 20 and with 200 open pull requests, on the local forge and on Gitea."""

import json
import statistics
import subprocess
import time
from itertools import islice, pairwise

from support.backlog import Backlog
from support.bench import MIYABI, Row, side_by_side
from support.forges import open_hub
from support.workshop import PROJECT, Workshop

_READY = [MIYABI, "issue", "list", "--ready", "--json"]
_WORK = ("An idle tick", "`issue list --ready`")


def measure(scratch, env):
    rows = []
    for kind, forge in (("local", "the local forge"), ("gitea", "Gitea")):
        with open_hub(kind, scratch, env, PROJECT, name=kind) as hub:
            shop = Workshop(hub)
            backlog = Backlog(shop)
            backlog.grow_to(20)
            few, _ = timings(shop)
            backlog.grow_to(200)
            many, first = timings(shop)
        for work, small, large in zip(_WORK, few, many, strict=True):
            figure = f"{small * 1000:.0f} ms and {large * 1000:.0f} ms: {large / small:.1f} times"
            rows.append(
                Row(
                    f"{work}, 20 and 200 open pull requests on {forge}", figure, "2 times", large <= 2 * small
                )
            )
        rows.append(Row(f"The first look at those 200 on {forge}", f"{first:.1f} s", "none", True))
    return rows


def timings(shop):
    """The medians of both once every issue has been observed, and how long that first look took."""
    where = {"cwd": shop.repo.path, "env": shop.repo.env}
    time.sleep(5)  # What was written a moment ago is observed twice.
    started = time.perf_counter()
    assert json.loads(subprocess.check_output(_READY, **where))["data"] == []
    first = time.perf_counter() - started
    (listing,) = side_by_side([_READY], runs=7, **where)
    with shop.start("auto", "--interval=0.001", "--format=ndjson") as auto:
        ticks = [time.perf_counter() for _ in islice((line for line in auto.stdout if '"tick"' in line), 22)]
        auto.terminate()
    return (statistics.median(later - earlier for earlier, later in pairwise(ticks)), listing), first
