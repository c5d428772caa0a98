"""One issue: its text, plan, attempts, conversation, timeline and transcripts. And the form for a new one."""

from typing import get_args

from miyabi_agents.records.spend import total
from miyabi_agents.views.history import logged_steps
from miyabi_agents.views.report import waiting_for_people
from miyabi_github import Comment, Forge, Issue
from miyabi_github.labels import IssueType, state_of
from miyabi_web.actions import text_digest
from miyabi_web.jobs import Job
from miyabi_web.readings import Read
from miyabi_web.site import Values, ViewRequest
from miyabi_web.views.records import read_records
from miyabi_web.views.transcript import read_transcript

_COMMENTS_A_REQUEST = 100


def issue(request: ViewRequest) -> Values:
    project, number = request.project, request.number
    said: tuple[Issue, list[Comment]] = request.read(
        ("issue", number), lambda _: _read(project.forge, number)
    )
    (found, comments), records = said, read_records(request)
    record, jobs = records.of(number), request.jobs_about(number)
    steps = logged_steps(project, records.stored[number].sha) if number in records.stored else ()
    children = [records.of(child) for child in record.children]
    calls = [call for call in record.calls if "-" not in call.id]  # A repeat shares its call's transcript.
    call = next(
        (call for call in calls if call.id == request.query.get("call")), calls[-1] if calls else None
    )
    held, current = record.is_held(project.clock.now()), text_digest(found.title, found.body)
    pulls = [record.pull.number] if record.pull else []
    waiting = waiting_for_people([record], pulls, merges_itself=project.config.merge == "auto")
    busy = held or any(job.running and job.name != "stop" for job in jobs)
    state = "paused" if "state:paused" in found.labels else record.state or state_of(found.labels)
    return {
        "issue": found,
        "state": (state or "untracked") if found.state == "open" else "done" if record.merged else "closed",
        "record": record,
        "unreadable": records.unreadable.get(str(number)),
        "held": held,
        "busy": busy,
        "waiting": waiting[0] if waiting and found.state == "open" and not busy else None,
        "children": children,
        "cost": total(call for one in (record, *children) for call in one.calls),
        "budget": project.config.budget,
        "steps": steps,
        # The status comment repeats the record.
        "comments": [one for one in comments if one.id != record.comment],
        "calls": calls,
        "call": call,
        "transcript": call and read_transcript(project, call),
        "shown": request.query.get("shown", current),
        "current": current,
        "jobs": jobs,
        "draft": unsent(jobs, f"/issues/{number}"),
    }


def new(request: ViewRequest) -> Values:
    jobs = [job for job in request.jobs if job.name == "create" and job.place == "/issues/new"]
    return {"types": get_args(IssueType), "jobs": jobs, "draft": unsent(jobs, "/issues/new")}


def unsent(jobs: list[Job], place: str) -> dict[str, str]:
    """What was typed into the form at `place` and did not reach the forge."""
    return next((job.draft for job in reversed(jobs) if job.error and job.draft and job.place == place), {})


def _read(forge: Forge, number: int) -> Read[tuple[Issue, list[Comment]]]:
    found, comments = forge.issue(number), forge.comments(number)
    return Read((found, comments), 2 + len(comments) // _COMMENTS_A_REQUEST)
