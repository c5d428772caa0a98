"""`prove`, with no configuration, on the consecutive commits of public projects that commits.tsv lists.

MIYABI_CLONES names a folder with a clone of each, as OWNER+NAME. Each verdict is written to the folder
MIYABI_VERDICTS, to be compared with what its commit deserves. The projects' own code runs, in the sandbox.
"""

import csv
import json
import os
import statistics
import subprocess
import threading
import time
from collections import Counter, defaultdict
from itertools import chain, pairwise
from pathlib import Path

from support.bench import MIYABI, Row
from support.tools import tool

_PATIENCE_SECONDS = 600


def measure(scratch, env):
    if not (clones := os.environ.get("MIYABI_CLONES")):
        return []
    verdicts = Path(os.environ.get("MIYABI_VERDICTS", scratch))
    # A user's machine: its own home, programs and certificates, and none of this project's.
    programs = [folder for folder in os.get_exec_path() if folder != str(Path(MIYABI).parent)]
    env = {
        **os.environ,
        "XDG_CACHE_HOME": env["XDG_CACHE_HOME"],
        "PATH": os.pathsep.join([*programs, str(tool("go").parent)]),
    }
    env.pop("VIRTUAL_ENV", None)
    proofs = defaultdict(list)
    with Path(__file__).with_name("commits.tsv").open() as listing:
        for row in csv.DictReader(listing, delimiter="\t"):
            name = row["repository"].replace("/", "+")
            saved = verdicts / f"{name}-{row['commit']}.json"
            if not saved.exists():
                if not (scratch / name).exists():
                    subprocess.run(
                        ["git", "clone", "--quiet", Path(clones, name), scratch / name], check=True
                    )
                saved.write_text(json.dumps(_prove(scratch / name, row["commit"], env), indent=1))
            proofs[name].append(json.loads(saved.read_text()))
    every = [proof for own in proofs.values() for proof in own]
    outcomes = Counter(_outcome(proof["verdict"]) for proof in every)
    figure = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    rows = [Row(f"Verdicts on {len(every)} real commits", figure, "One for each", not outcomes["no verdict"])]
    for title, wanted in (("any commit", lambda proof: True), ("a commit that changes code", _changes_code)):
        rows += [_cost(title, clock, proofs, wanted) for clock in ("cpu", "wall")]
    return rows


def _prove(folder, commit, env):
    """CPU time is read at each step. It includes that of the sandboxes, which Miyabi's supervisor waits for."""
    argv = [MIYABI, "prove", f"--base={commit}^", f"--head={commit}", "--fresh", "--json", "--verbose"]
    started, steps, last = time.perf_counter(), [], "{}"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, cwd=folder, env=env, text=True, **pipes) as child:
        timer = threading.Timer(_PATIENCE_SECONDS, child.terminate)
        timer.start()
        for line in chain(child.stdout, ["Running nothing more"]):
            if line.startswith("Running "):
                fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
                cpu = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
                steps.append({"step": line.strip(), "cpu": cpu, "wall": time.perf_counter() - started})
            else:
                last = line if line.startswith("{") else last + line
        timer.cancel()
    last = json.JSONDecoder().raw_decode(last)[0]
    verdict = last.get("data") or last.get("error", {}).get("details", {}).get("review")
    return {"steps": steps, "verdict": verdict, "error": None if verdict else last}


def _outcome(verdict):
    return "no verdict" if not verdict else verdict["proof"] if verdict["passed"] else "blocked"


def _changes_code(proof):
    return bool(proof["verdict"]["coverage"])


def _plain(proof, clock):
    """What the project's own checks took, each the first time that it ran whole on the change."""
    steps, taken = proof["steps"], {}
    for step, following in pairwise(steps):
        what, _, where = step["step"].partition(" (")[0].partition(" on ")
        if where == "the change" and not what.split()[1].isdigit():
            taken.setdefault(what, following[clock] - step[clock])
    return sum(taken.values())


def _cost(title, clock, proofs, wanted):
    """Of the proofs in which no set-up ran: the median over projects of each project's median."""
    medians = []
    for own in proofs.values():
        ready = (proof for proof in own if proof["verdict"] and wanted(proof) and _plain(proof, clock))
        warm = [
            proof for proof in ready if not any("Running setup" in step["step"] for step in proof["steps"])
        ]
        pairs = [(proof["steps"][-1][clock], _plain(proof, clock)) for proof in warm]
        if pairs:
            medians.append(statistics.median(total - 1.3 * plain for total, plain in pairs))
    beyond = statistics.median(medians)
    figure = f"1.3 times its checks and {beyond:.1f} s, over {len(medians)} projects"
    return Row(
        f"A proof of {title}, {'CPU' if clock == 'cpu' else 'wall'} time",
        figure,
        "1.3 times and 5 s",
        beyond <= 5,
    )
