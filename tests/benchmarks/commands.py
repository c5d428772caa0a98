"""Start-up, `status` and a whole run, beside `gh --version` and npm's `miyabi --version`."""

import json
import statistics
import subprocess
import time

from miyabi_github import NewIssue
from miyabi_github.labels import STATES
from support.bench import MIYABI, Row, peer, side_by_side
from support.forges import open_hub
from support.mcp_client import connected

# An engine and a check that take next to no time, yet lead the gate through all its runs to `proven`.
_PROJECT = {
    "value.sh": "echo 1\n",
    "tests/run.sh": 'for test in tests/test_*.sh; do sh "$test" || exit 1; done\n',
    "tests/test_old.sh": '[ -n "$(sh value.sh)" ]\n',
}
_EDIT = """echo 'echo 2' > value.sh; echo '[ "$(sh value.sh)" = 2 ]' > tests/test_new.sh"""
_CONFIG = f'[engine]\ncommand = ["sh", "-c", {json.dumps(_EDIT)}]\n[checks]\ntest = "sh tests/run.sh"\n'


def measure(scratch, env):
    with open_hub("local", scratch, env, name="backlog") as hub:
        hub.owner.import_issues(
            [NewIssue(title=f"Issue {n}", labels=(f"state:{STATES[n % 8]}",)) for n in range(5000)]
        )
        ours = [[MIYABI, word] for word in ("--version", "--help", "status")]
        peers = [[peer(name), "--version"] for name in ("gh", "miyabi")]
        version, usage, status, gh, npm = side_by_side(ours + peers, cwd=hub.repo.path, env=env, runs=31)
        served = _served_status(hub.repo)
    small, _ = _run_times(scratch, env, 0)
    large, clone = _run_times(scratch, env, 20_000)
    rows = [
        Row(
            f"`{flag}`",
            f"{_ms(taken)}; `gh --version` {_ms(gh)}; npm `miyabi --version` {_ms(npm)}",
            "at most gh, and 0.25 of npm",
            taken <= min(gh, npm / 4),
        )
        for flag, taken in (("--version", version), ("--help", usage))
    ]
    return [
        *rows,
        Row(
            "`status`, local forge, 5,000 issues",
            f"{_ms(status)}, {status / npm:.2f} of npm",
            "0.75 of npm",
            status <= npm * 0.75,
        ),
        Row("The same on a running MCP server", _ms(served), "at most gh", served <= gh),
        Row(
            "Issue to pull request, local forge",
            f"{_ms(small)}, {small / npm:.1f} times npm",
            "6 times npm",
            small <= 6 * npm,
        ),
        Row(
            "The same with 20,000 files",
            f"{_ms(large)}; a clone takes {_ms(clone)}, so {(large - small) / clone:.1f} clones more",
            "4 clones more",
            large - small <= 4 * clone,
        ),
    ]


def _served_status(repo):
    with connected([MIYABI, "mcp"], repo.path, repo.env) as wire:
        return statistics.median(
            [_timed(lambda: wire.call("miyabi_status")["structuredContent"]["data"]) for _ in range(31)]
        )


def _run_times(scratch, env, extra_files):
    """A first run in a new repository each time, so that nothing is cached; and a local clone of it."""
    files = _PROJECT | {f"lib/{n // 100}/file_{n}.txt": f"File {n}.\n" * 20 for n in range(extra_files)}
    runs, clones = [], []
    with open_hub("local", scratch, env, files, name=f"files-{extra_files}") as origin:
        origin.repo.git("gc", "--quiet")
        for index in range(5):
            copy = scratch / f"copy-{extra_files}-{index}"
            clones.append(_timed(lambda copy=copy: origin.repo.git("clone", "--quiet", ".", str(copy))))
            (copy / ".miyabi.toml").write_text(_CONFIG)

            def miyabi(*argv, copy=copy):
                return json.loads(subprocess.check_output([MIYABI, *argv], cwd=copy, env=env))["data"]

            miyabi("issue", "create", "--title", "The value should be 2", "--label", "type:bug")
            started = time.perf_counter()
            assert miyabi("run", "1")["review"]["proof"] == "proven"
            runs.append(time.perf_counter() - started)
    return statistics.median(runs), statistics.median(clones)


def _timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _ms(seconds):
    return f"{seconds * 1000:,.0f} ms"
