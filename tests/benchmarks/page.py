"""How soon the page answers, with a large backlog and with a large diff."""

import json
import statistics
import subprocess
import time

import httpx

from miyabi_agents.records.names import record_name
from miyabi_github import NewIssue
from support.bench import MIYABI, Row
from support.forges import open_hub
from support.workshop import PROJECT, Workshop

STARTS = 3


def measure(scratch, env):
    with open_hub("local", scratch, env, PROJECT) as hub:
        shop = Workshop(hub)
        source = "".join(
            f'def price_{n}(cents):\n    return f"{{cents * {n} // 100}} each"\n\n\n' for n in range(500)
        )
        number = shop.issue()
        shop("run", number)
        hub.push("large", {"app/prices.py": source})
        pull = shop.forge.create_pull_request(
            branch="large", base="main", title="Prices", body="", draft=False
        )
        shop("agent", "run", "review", "--pr", pull.number)
        states = ["reviewing"] * 199 + ["pending"] * 4800
        made = shop.forge.import_issues(
            [NewIssue(title=f"An issue, {one}", labels=(f"state:{one}",)) for one in states]
        )
        _copy_record(hub, number, made[:199])
        views = {"": "5,000 open", f"pulls/{pull.number}": "price_499"}
        times = zip(*(_answers(hub.repo, views) for _ in range(STARTS)), strict=True)
    works = (("The page's overview, 5,000 issues and 200 records", 0.5), ("The page of a 2,000-line diff", 1))
    rows = []
    for (work, limit), taken in zip(works, times, strict=True):
        first, again = map(statistics.median, zip(*taken, strict=True))
        rows.append(
            Row(work, f"{first:.2f} s at first, then {again:.2f} s", f"{limit} s", max(first, again) < limit)
        )
    return rows


def _copy_record(hub, original, numbers):
    [ref] = [ref for ref in hub.refs() if ref.endswith(f"miyabi/{record_name(original)}")]
    record, stream = json.loads(hub.show(ref, "record.json")), ""
    for number in numbers:
        text = json.dumps(record | {"issue": number})
        stream += (
            f"commit {ref.rpartition('/')[0]}/{number}\ncommitter Miyabi <miyabi@localhost> 0 +0000\ndata 0\n"
        )
        stream += f"M 100644 inline record.json\ndata {len(text)}\n{text}\n"
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=stream.encode(), cwd=hub.repo.path, env=hub.env, check=True
    )


def _answers(repo, views):
    """For each view, the seconds to its first answer by a new server, and to a second."""
    argv = [MIYABI, "ui", "--no-open", "--format=ndjson"]
    with (
        httpx.Client(trust_env=False) as http,
        subprocess.Popen(argv, cwd=repo.path, env=repo.env, stdout=subprocess.PIPE) as ui,
    ):

        def timed(path):
            started = time.perf_counter()
            while (reply := http.get(url + path)).status_code == 202:
                pass
            assert views[path] in reply.text, reply.text[-2000:]
            return time.perf_counter() - started

        try:
            url = json.loads(ui.stdout.readline())["url"]
            return [(timed(path), timed(path)) for path in views]
        finally:
            ui.terminate()
