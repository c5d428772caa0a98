"""A commit's CI on GitHub: statuses, and the check runs that no later run has superseded."""

from typing import NamedTuple

from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.models import Check

_ACTIONS = "github-actions"


class Checks(NamedTuple):
    """`complete` is false if the token may not read check runs, so that those of other apps are missing."""

    found: list[Check]
    complete: bool


def checks(rest: Rest, commit: str) -> Checks:
    statuses = rest.readable(f"/commits/{commit}/status", key="statuses")
    found = [_hidden("commit statuses")] if statuses is None else [wire.status(raw) for raw in statuses]
    runs = rest.readable(f"/commits/{commit}/check-runs", key="check_runs")
    if runs is not None:
        return Checks(found + _current(rest, commit, runs), complete=True)
    jobs = _jobs(rest, commit)
    return Checks(found + ([_hidden("check runs")] if jobs is None else jobs), complete=False)


def workflow_runs(rest: Rest, commit: str) -> list[Json] | None:
    return rest.readable("/actions/runs", {"head_sha": commit}, key="workflow_runs")


def _hidden(what: str) -> Check:
    """What cannot be seen must not count as green."""
    return Check(name=what, state="pending", description=f"The token may not read {what}")


def _current(rest: Rest, commit: str, runs: list[Json]) -> list[Check]:
    """GitHub drops a repeated run only within its suite, and every run of a workflow is a new suite."""
    failed = any(_app(run) == _ACTIONS and _check_run(run).state == "failure" for run in runs)
    workflows = (failed and workflow_runs(rest, commit)) or []
    successors = {run.get("check_suite_id"): _successor(run, workflows) for run in workflows}
    started = {_suite(run) for run in runs}
    current = []
    for run in runs:
        if successor := successors.get(_suite(run)):
            if successor.get("check_suite_id") not in started and not successor["conclusion"]:
                current.append(Check(name=run["name"], state="pending", url=successor["html_url"]))
        elif _suite(run) in successors or not _was_repeated(run, runs):
            current.append(_check_run(run))
    return current


def _successor(run: Json, runs: list[Json]) -> Json | None:
    """The run of the same workflow that counts in its place. One for another event tests something else."""
    others = [
        other
        for other in runs
        if other["workflow_id"] == run["workflow_id"]
        and other["conclusion"] not in ("skipped", "cancelled")
        and (run["conclusion"] == "cancelled" or (other["id"] > run["id"] and other["event"] == run["event"]))
    ]
    return max(others, key=lambda other: other["id"], default=None)


def _was_repeated(run: Json, runs: list[Json]) -> bool:
    """Where its workflow is unknown, a name is weak evidence, so it excuses only a cancelled run."""
    return run["conclusion"] == "cancelled" and any(
        (_app(other), other["name"]) == (_app(run), run["name"])
        and other["conclusion"] not in ("skipped", "cancelled")
        for other in runs
    )


def _jobs(rest: Rest, commit: str) -> list[Check] | None:
    """The jobs of GitHub Actions, which a fine-grained token can read although their check runs are closed to it."""
    runs = workflow_runs(rest, commit)
    if runs is None:
        return None
    found = []
    for run in runs:
        if not _successor(run, runs):
            jobs = [_check(job) for job in rest.items(f"/actions/runs/{run['id']}/jobs", key="jobs")]
            found += jobs or [_check(run).but(job=None)]
    return found


def _check(raw: Json) -> Check:
    state = wire.check_state(raw["conclusion"])
    return Check(name=raw["name"] or "workflow", state=state, url=raw["html_url"] or "", job=raw["id"])


def _check_run(raw: Json) -> Check:
    output = raw["output"]
    return _check(raw).but(
        description=output["title"] or output["summary"] or "",
        job=raw["id"] if _app(raw) == _ACTIONS else None,
    )


def _app(run: Json) -> str | None:
    return (run["app"] or {}).get("slug")


def _suite(run: Json) -> int | None:
    return (run["check_suite"] or {}).get("id")
