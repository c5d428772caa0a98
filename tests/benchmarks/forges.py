"""The requests behind `status`, and the memory of a long issue list. GitHub is the fake on loopback."""

import subprocess
import sys

from miyabi_github import NewIssue
from miyabi_github.labels import STATES
from support.bench import MIYABI, Row
from support.forges import OWNER, open_hub

_BODY = "What happens, what should happen, and how to see it. " * 20
# A child inherits its parent's peak, so a small process starts the one that is measured.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def measure(scratch, env):
    rows = []
    with open_hub("github", scratch, env, name="hosted") as hub:
        _seed(hub, 5000)
        rows.append(_requests(hub, "5,000 open issues", 1))
        for index in range(300):
            hub.state.add(OWNER, f"Pull request {index}", branch=f"topic-{index}", base="main")
        rows.append(_requests(hub, "5,000 open issues and 300 pull requests", 3))
        _seed(hub, 45_000)
        rows.append(_streaming(hub, "GitHub"))
    with open_hub("local", scratch, env, name="offline") as hub:
        _seed(hub, 50_000)
        rows.append(_streaming(hub, "local forge"))
    return rows


def _seed(hub, count):
    issues = [
        NewIssue(
            title=f"Issue {index}", body=f"{index} {_BODY}", labels=(f"state:{STATES[index % 8]}", "type:bug")
        )
        for index in range(count)
    ]
    if hub.fake:
        for issue in issues:
            hub.state.add(OWNER, issue.title, issue.body, issue.labels)
    else:
        hub.owner.import_issues(issues)


def _requests(hub, work, target):
    hub.fake.requests.clear()
    subprocess.run([MIYABI, "status"], cwd=hub.repo.path, env=hub.env, capture_output=True, check=True)
    made = len(hub.fake.requests)
    return Row(f"Requests of `status` on GitHub, {work}", str(made), str(target), made <= target)


def _streaming(hub, forge):
    argv = [sys.executable, "-c", _PEAK, MIYABI, "issue", "list", "--format", "ndjson"]
    done = subprocess.run(argv, cwd=hub.repo.path, env=hub.env, capture_output=True, check=True)
    assert done.stdout.count(b"\n") == 50_000
    megabytes = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024) / 1e6
    work = f"Peak memory of `issue list --format ndjson`, 50,000 issues, {forge}"
    return Row(work, f"{megabytes:.0f} MB", "under 100 MB", megabytes < 100)
