"""Triage without an engine, on the labelled issues in the NDJSON file that MIYABI_LABELLED_ISSUES names.

Each line has `repo`, `title`, `body` and one `type:` label. docs/triage.md says where the data comes from.
"""

import json
import os
import subprocess
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from miyabi_agents.triage import History, analyse
from miyabi_agents.triage.rules import guess_type
from miyabi_github import Issue, User
from support.bench import MIYABI, Row
from support.repos import Repo

FOLDS = 5
TARGET = 0.78
# The model's settings were chosen on these alone.
DEVELOPMENT = ("bitcoin/bitcoin", "facebook/react")
ACCURACY = "Triage without an engine, macro F1 per project, 5-fold"
SPEED = "`agent run issue --all`, 300 unlabelled issues beside 300 labelled, local forge"


def measure(scratch, env):
    path = os.environ.get("MIYABI_LABELLED_ISSUES")
    if not path:
        return [Row(ACCURACY, "not measured: MIYABI_LABELLED_ISSUES is not set", f"{TARGET} or more", False)]
    projects = defaultdict(list)
    for line in Path(path).read_bytes().splitlines():
        row = json.loads(line)
        projects[row["repo"]].append(row)
    return [*_accuracy(projects), _speed(scratch, env, list(projects.values()))]


def _accuracy(projects):
    scores, by_rules = {}, []
    for name, rows in projects.items():
        issues = [_issue(number, row) for number, row in enumerate(rows, 1)]
        scores[name] = _macro_f1(_cross_validated(issues))
        by_rules.append(_macro_f1([(issue, guess_type(issue.title, issue.body)[0]) for issue in issues]))
    average = mean(scores.values())
    each = ", ".join(f"{name.partition('/')[2]} {score:.3f}" for name, score in scores.items())
    rows = [Row(ACCURACY, f"{average:.3f} ({each})", f"{TARGET} or more", average >= TARGET)]
    if unseen := [score for name, score in scores.items() if name not in DEVELOPMENT]:
        work = "The same, on the projects not used to choose the classifier's settings"
        rows.append(Row(work, f"{mean(unseen):.3f}", f"{TARGET} or more", mean(unseen) >= TARGET))
    return [*rows, Row("The same, by the keyword rules alone", f"{mean(by_rules):.3f}", "none", True)]


def _cross_validated(issues):
    """Each issue with the type that it gets from a history in which its fold has no labels."""
    answers = []
    for fold in range(FOLDS):
        held_out = issues[fold::FOLDS]
        known = [issue.but(labels=()) if at % FOLDS == fold else issue for at, issue in enumerate(issues)]
        history = History(known.copy)
        answers += [(issue, analyse(issue.but(labels=()), history, None).type) for issue in held_out]
    return answers


def _macro_f1(answers):
    pairs = [(issue.labels[0], f"type:{kind}") for issue, kind in answers]
    return mean(
        2 * pairs.count((label, label)) / sum((true == label) + (given == label) for true, given in pairs)
        for label in {true for true, _ in pairs}
    )


def _issue(number, row):
    now = datetime.now(UTC)
    return Issue(
        number=number,
        title=row["title"],
        body=row["body"] or "",
        state="closed",
        labels=tuple(row["labels"]),
        author=User(login="reporter"),
        url="",
        created_at=now,
        updated_at=now,
    )


def _speed(scratch, env, projects):
    repo = Repo.create(scratch / "project", env, {".miyabi.toml": 'forge = "local"\n'})
    rows = [row | {"state": "closed"} for row in projects[0][:300]]
    rows += [row | {"state": "open", "labels": []} for row in projects[-1][:300]]
    (scratch / "issues.json").write_text(json.dumps(rows))

    def miyabi(*argv):
        done = subprocess.run(
            [MIYABI, *argv], cwd=repo.path, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["data"]

    miyabi("issue", "import", str(scratch / "issues.json"))
    started, before = time.perf_counter(), sum(os.times()[2:4])
    done = miyabi("agent", "run", "issue", "--all", "--yes")["details"]["issues"]
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - before
    assert len(done) == 300
    assert all(entry["labelsApplied"] for entry in done)
    return Row(SPEED, f"{seconds:.1f} s ({cpu:.1f} s of CPU)", "under 10 s", seconds < 10)
