"""Replies to comments: what they say, and sending each stored one exactly once."""

from collections.abc import Sequence
from contextlib import suppress

from miyabi_agents.context import IssueContext
from miyabi_agents.project import Project
from miyabi_agents.records.account import Account, FileStat
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.record import Record
from miyabi_agents.records.round import Candidate
from miyabi_agents.records.talk import Post, Request
from miyabi_contract import Kind, MiyabiError, markdown
from miyabi_gate import summary
from miyabi_github import Comment, read_back

_FILES_SHOWN = 10


def acknowledge(project: Project, comments: Sequence[Comment]) -> None:
    for comment in comments:
        # A courtesy, which a token may not be allowed.
        with suppress(MiyabiError):
            project.forge.acknowledge(comment)


def to(request: Request, *paragraphs: str) -> str:
    """Outside a thread, a reply starts with the words that it is to."""
    first = markdown.inline(request.text)
    quote = (
        f"> {first[:200].rstrip(chr(92))}{'…' * (len(first) > 200)}"
        if first and request.line_comment is None
        else ""
    )
    return "\n\n".join(filter(None, [quote, *paragraphs]))


def with_a_commit(record: Record, candidate: Candidate, files: Sequence[FileStat], pull: int) -> Record:
    """The record with a reply stored for each request that the published `candidate` answers."""
    assert candidate.verdict is not None
    talk = record.talk
    for request in talk.instructions:
        if request.key in candidate.answers:
            said = candidate.account.replies.get(request.key, "")
            where = "" if request.number == pull else f", pull request #{pull}"
            done = f"Changed in {candidate.commit[:10]}{where}: {file_list(files)}."
            gate = f"Gate: {markdown.inline(summary(candidate.verdict))}"
            talk = talk.replied(request, to(request, markdown.formatted(said), f"{done}\n{gate}"), said)
    return record.talked(talk)


def without_a_commit(record: Record, account: Account) -> Record:
    talk = record.talk
    for request in talk.instructions:
        said = account.replies.get(request.key, "")
        talk = talk.replied(request, to(request, markdown.formatted(said), "No commit was made."), said)
    return record.talked(talk)


def after_a_stop(record: Record, setback: Setback) -> Record:
    """The requests stay open, for the attempts after a retry."""
    talk, why = record.talk, markdown.inline(setback.message[:1000]).rstrip(".")
    for request in talk.instructions:
        body = to(
            request, f"That is not done: {why}. The status comment on #{record.issue} says how to go on."
        )
        talk = talk.told(request, body, f"stop-{len(record.calls)}")
    return record.talked(talk)


def file_list(files: Sequence[FileStat]) -> str:
    shown = [
        f"{markdown.code(file.path)} (+{file.added} \u2212{file.removed})" for file in files[:_FILES_SHOWN]
    ]
    more = [f"and {len(files) - len(shown)} more"] if len(files) > len(shown) else []
    return ", ".join([*shown, *more]) or "no file"


def deliver(context: IssueContext) -> None:
    if context.record.talk.outbox:
        context.held.save(context.record, "Store the replies")
    for post in context.record.talk.outbox:
        _send(context, post)
        context.held.note(
            context.record.talked(context.record.talk.posted(post.key)), f"Reply on #{post.number}"
        )


def _send(context: IssueContext, post: Post) -> None:
    project, forge = context.project, context.project.forge
    body = f"{markdown.marker('reply', post.key)}\n{post.body}"
    thread = forge.thread_comments(post.number) if post.line_comment else []
    # If the comment has been deleted, the reply goes to the conversation.
    parent = next((comment for comment in thread if comment.id == post.line_comment), None)

    def find() -> Comment | None:
        comments = forge.thread_comments(post.number) if parent else forge.comments(post.number)
        marked = (comment for comment in comments if post.key in markdown.markers(comment.body, "reply"))
        return next((comment for comment in marked if project.could_be_us(comment.author)), None)

    def create() -> Comment:
        context.held.check()
        return forge.reply(post.number, parent, body) if parent else forge.create_comment(post.number, body)

    try:
        sent = read_back(find, project.list_lag) if post.key in context.inherited else None
        if sent is None:
            project.create_once(create, find, rerun=f"`miyabi run {context.number}`")
    except MiyabiError as error:
        # A locked or deleted conversation must not hold the work up for ever.
        if (
            not (error.http and error.http.status_code in (403, 404, 410, 422, 423))
            or error.kind is Kind.NETWORK
        ):
            raise
        context.say(f"A reply on #{post.number} was refused: {error.message}", "reply", "warning")
