"""Gather what the lifecycle decides on. Nothing here writes."""

from miyabi_agents import authority
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing import dependencies, pulls
from miyabi_agents.project import Project
from miyabi_agents.records.names import record_name
from miyabi_agents.records.record import Record
from miyabi_github import Issue


def observe(project: Project, issue: Issue, record: Record) -> Seen:
    record = authority.with_commands(project, issue, record)
    paused = "state:paused" in issue.labels
    if record.state == "done":
        return Seen(issue, record)
    record = authority.with_approval(project, issue, record)
    approved = record.approval is not None
    if record.parent:
        parent_paused, parent_approved = _parent(project, record.parent)
        paused, approved = paused or parent_paused, approved and parent_approved
    # Read after the issue: a merge closes both, and must not be taken for a person closing the issue.
    pull = project.forge.pull_request(record.pull.number) if record.pull else None
    if (
        pull
        and pull.state == "closed"
        and record.state == "reviewing"
        and record.abandoned_pull == pull.number
    ):
        # We had stopped over this pull request, and a person has asked for another try.
        record, pull = record.pull_abandoned(), None
    elif pull and pull.state == "open":
        record = record.pull_seen_open()
    if paused or not approved or record.stop or record.round or issue.state == "closed":
        return Seen(issue, record, pull, paused, approved)
    if pull and pull.state == "open":
        cause, hold = pulls.inspect(project, record, pull)
        return Seen(issue, record, pull, paused, approved, cause=cause, hold=hold)
    if record.published or record.analysis is None or record.state == "implementing":
        return Seen(issue, record, pull, paused, approved)
    waiting, abandoned = dependencies.outstanding(project, record)
    return Seen(issue, record.dependencies_read(waiting), pull, paused, approved, waiting, abandoned)


def _parent(project: Project, number: int) -> tuple[bool, bool]:
    """Whether the parent is paused, and whether it is still open and approved."""
    issue, stored = project.forge.issue(number), project.store.read(record_name(number), Record)
    approval = stored and authority.with_approval(project, issue, stored.doc).approval
    return "state:paused" in issue.labels, bool(approval) and issue.state == "open"
