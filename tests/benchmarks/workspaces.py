"""Disk use after 200 issues, and what parallel checkouts cost."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from miyabi_gate import prepare
from miyabi_workspace import Access
from support.bench import Row
from support.forges import open_hub
from support.judging import Court
from support.repos import Repo
from support.workshop import Workshop

ISSUES = 200


def measure(scratch, env):
    return [_parallel(scratch, env), *_disk(scratch, env)]


def _parallel(scratch, env):
    one, four = (_candidates(scratch / f"with-{count}", env, count) for count in (1, 4))
    return Row(
        "One and four checkouts at once, with a new virtual environment and a 5 s engine",
        f"{one:.1f} s and {four:.1f} s: {four / one:.2f} times",
        "1.5 times",
        four <= 1.5 * one,
    )


def _candidates(path, env, count):
    setup = f"{sys.executable} -m venv .venv"
    court = Court(Repo.create(path, env, {"file": ""}), checks={"setup": setup, "test": "true"})

    def attempt(_):
        with prepare(court.gate, court.base, court.base) as prepared:
            script = '.venv/bin/pip --version | grep -F "$PWD/" && sleep 5 && touch new'
            assert prepared.runner.run(["sh", "-c", script], Access(prepared.path), timeout=60).ok
            prepared.tree()

    started = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(attempt, range(count)))
    assert sum(step.startswith("Running setup") for step in court.steps) == 1
    return time.perf_counter() - started


def _disk(scratch, env):
    engine = {"command": ["sh", "-c", "date +%s%N > NOTES.md"]}
    with open_hub("local", scratch, env, {"README.md": "A project.\n"}, name="busy") as hub:
        shop = Workshop(hub, engine=engine, checks={"test": "true"})
        git_dir, sizes = hub.repo.path / ".git", []
        places = {"the mirror": git_dir / "miyabi/mirror.git", "your repository": git_dir}
        for done in range(1, ISSUES + 1):
            assert shop("run", shop.issue(labels=["type:docs"])).data["pullRequest"]
            if done in (ISSUES // 10, ISSUES):
                sizes.append(_kilobytes(Path(env["XDG_CACHE_HOME"])))
        rows = [_objects(hub.repo, name, path) for name, path in places.items()]
    work = f"The cache folder after {ISSUES // 10} and {ISSUES} issues"
    return [*rows, Row(work, f"{sizes[0]} kB and {sizes[1]} kB", "twice", sizes[1] <= 2 * sizes[0])]


def _objects(repo, name, path):
    said = dict(
        line.split(": ") for line in repo.git(f"--git-dir={path}", "count-objects", "-v").splitlines()
    )
    loose, packs = int(said["count"]), int(said["packs"])
    return Row(
        f"Objects in {name} after {ISSUES} issues, local forge",
        f"{loose} loose, {said['in-pack']} in {packs} packs, {_kilobytes(path / 'objects') / 1024:.1f} MB",
        "under 600 loose and 10 packs",
        loose < 600 and packs < 10,
    )


def _kilobytes(path):
    return int(subprocess.check_output(["du", "-sk", str(path)]).split()[0])
