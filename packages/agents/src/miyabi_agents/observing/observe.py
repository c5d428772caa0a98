"""Gather what `next_step` decides on. Nothing here writes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from miyabi_agents import authority
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing import dependencies, hearing, pulls
from miyabi_agents.project import Project
from miyabi_agents.records.lookup import issue_record
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.record import Record
from miyabi_github import Comment, Issue, PullRequest, Review
from miyabi_github.commands import Command, is_call

Comments = Callable[[int], Sequence[Comment]]


def observe(project: Project, issue: Issue, record: Record, comments: Comments | None = None) -> Seen:
    """`comments` gives the conversation of an issue or pull request, if the caller has it at hand."""
    comments, reviews = comments or cache(project.forge.comments), cache(project.forge.reviews)
    record = authority.with_commands(project, issue, record)
    if record.state != "done":
        record = authority.with_approval(project, issue, record)
    commands = _new_commands(project, record, comments, reviews)
    stop, record = record.stop, hearing.hear(project, issue, record, commands, comments(issue.number))
    if stop and not record.stop:
        record = authority.labels_overruled(project, record)
    heard = tuple(command.comment for command in commands)
    if record.state == "done":
        return Seen(issue, record, heard=heard)
    return replace(_in_flight(project, issue, record, reviews), heard=heard)


def plan_basis(record: Record, tip: str) -> str:
    text = (record.approval.title, record.approval.body) if record.approval else ()
    return hashlib.sha256(repr((tip, text)).encode()).hexdigest()[:16]


def _new_commands(
    project: Project, record: Record, comments: Comments, reviews: Callable[[int], list[Review]]
) -> list[Command]:
    said = [(record.issue, comment) for comment in comments(record.issue)]
    if pull := record.pull:
        said += [(pull.number, comment) for comment in comments(pull.number)]
        notes = (note for review in reviews(pull.number) for note in review.comments)
        if any(is_call(note.body) and f"line:{note.id}" not in record.talk.heard for note in notes):
            said += [(pull.number, comment) for comment in project.forge.thread_comments(pull.number)]
    return authority.commands_among(project, said, record.talk.heard)


def _in_flight(
    project: Project, issue: Issue, record: Record, reviews: Callable[[int], list[Review]]
) -> Seen:
    paused, approved = "state:paused" in issue.labels, record.approval is not None
    if record.parent:
        parent_paused, parent_approved = _parent(project, record.parent)
        paused, approved = paused or parent_paused, approved and parent_approved
    record, pull = _with_pull(project, record)
    if paused or not approved or issue.state == "closed" or (pull and pull.state != "open"):
        elsewhere = pull and project.config.deploy and pull.base != project.base_branch
        return Seen(issue, record, pull, paused, approved, deploys=not elsewhere)
    record = record.base_chosen(pull.base if pull else authority.base_of(project, issue, record))
    if record.stop:
        return Seen(issue, record, pull, paused, approved, pushed=_pushed_to(project, record))
    if record.recheck:
        # A base that is missing is for the next step to report.
        tip = project.mirror.head(f"refs/heads/{record.base}") or ""
        record = record.rechecked(tip, plan_basis(record, tip))
    seen = Seen(issue, record, pull, paused, approved)
    if record.round:
        return seen
    if pull:
        return pulls.inspect(project, seen, reviews(pull.number))
    if record.published or record.analysis is None or record.state == "implementing":
        return seen
    waiting, abandoned = dependencies.outstanding(project, record)
    return replace(seen, record=record.dependencies_read(waiting), open=waiting, abandoned=abandoned)


def _with_pull(project: Project, record: Record) -> tuple[Record, PullRequest | None]:
    # Read after the issue: a merge closes both, and must not be taken for a person closing the issue.
    pull = project.forge.pull_request(record.pull.number) if record.pull else None
    if (
        pull
        and pull.state == "closed"
        and record.state == "reviewing"
        and record.abandoned_pull == pull.number
    ):
        # We had stopped over this pull request, and a person has asked for another try.
        return record.pull_abandoned(), None
    return record.pull_seen_open() if pull and pull.state == "open" else record, pull


def _pushed_to(project: Project, record: Record) -> str | None:
    ref = f"refs/heads/{branch_name(record.issue)}"
    head = None if record.children else project.mirror.remote_refs(ref).get(ref)
    return head if head and not record.knows(head) else None


def _parent(project: Project, number: int) -> tuple[bool, bool]:
    """Whether the parent is paused, and whether it is still open and approved."""
    issue, record = project.forge.issue(number), issue_record(project.store, number)
    approval = record and authority.with_approval(project, issue, record).approval
    return "state:paused" in issue.labels, bool(approval) and issue.state == "open"
