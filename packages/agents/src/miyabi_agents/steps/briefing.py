"""What an engine is told about an issue: the text as approved, and what writers have added."""

from miyabi_agents import authority
from miyabi_agents.context import IssueContext
from miyabi_agents.prompts import quoted
from miyabi_agents.records.names import record_name
from miyabi_agents.records.record import Record
from miyabi_contract import markdown

_MOST_COMMENTS = 20


def brief(context: IssueContext) -> str:
    project, record = context.project, context.record
    assert record.approval is not None
    parts = [f"## Issue #{record.issue}", quoted(f"{record.approval.title}\n\n{record.approval.body}")]
    for comment in authority.writers_comments(project, context.comments)[-_MOST_COMMENTS:]:
        parts += [f"The maintainer {comment.author.login} added:", quoted(comment.body)]
    parent = record.parent and project.store.read(record_name(record.parent), Record)
    if parent and (whole := parent.doc.approval):
        parts += [
            f"It is one part of #{record.parent}, given for context only:",
            quoted(f"{whole.title}\n\n{whole.body}"),
        ]
    return markdown.restored("\n\n".join(parts))
