import click

from miyabi_agents.records.names import issue_of
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.rendering import conversation, rendered
from miyabi_cli.session import Session
from miyabi_contract import omitted, one_line
from miyabi_github import Check, Comment, PullRequest, QueueEntry, Review
from miyabi_github.reviews import is_ours


class PullView(PullRequest):
    """A pull request with the checks on its head, its reviews and its conversation.

    `queue` is its place in a merge queue, if it has one.
    """

    issue: int | None
    checks: tuple[Check, ...]
    reviews: tuple[Review, ...]
    comments: tuple[Comment, ...] = ()
    queue: QueueEntry | None = omitted()


def _review(review: Review) -> str:
    notes = [
        f"    {one_line(note.path)}{f':{note.line}' if note.line else ''}\n{rendered(note.body, 6)}"
        for note in review.comments
    ]
    text = "\n\n".join(filter(None, [rendered(review.body, 4), *notes]))
    author = (
        "Miyabi"
        if all(map(is_ours, filter(None, [review.body, *(note.body for note in review.comments)]))) and text
        else review.author.login
    )
    return f"  {author}: {review.state.replace('_', ' ')}\n{text}".rstrip()


def _pretty(pull: PullView) -> str:
    state = "queued" if pull.queue else "draft" if pull.draft and pull.state == "open" else pull.state
    conflicts = ", with conflicts" if pull.mergeable is False else ""
    checks = [f"  {check.state:8} {one_line(f'{check.name} {check.description}')}" for check in pull.checks]
    reviews = [_review(review) for review in pull.reviews]
    body = rendered(pull.body)
    return "\n".join(
        [
            f"#{pull.number} {one_line(pull.title)}",
            f"{state}{conflicts}: {pull.branch} into {pull.base}, by {pull.author.login}",
            pull.url,
            f"\n{body}\n" if body else "",
            *(["Checks:", *checks] if checks else ["No checks have run."]),
            *(["Reviews:", *reviews] if reviews else []),
            *(["", conversation(pull.comments)] if pull.comments else []),
        ]
    )


@command("pr view", result=PullView, pretty=_pretty)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    forge = session.forge
    pull = forge.pull_request(number)
    view = PullView(
        **dict(pull),
        issue=issue_of(pull),
        checks=forge.checks(pull.head),
        reviews=forge.reviews(number),
        comments=forge.comments(number),
        queue=forge.queue_entry(number),
    )
    return Done(view, f"Pull request #{number} is {pull.state}")
