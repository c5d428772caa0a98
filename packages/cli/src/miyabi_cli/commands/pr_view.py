import re
from textwrap import indent

import click

from miyabi_agents.records.names import issue_of
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import one_line
from miyabi_github import Check, PullRequest, Review

_MARKER = re.compile(r"^<!-- miyabi:(?:begin|end|review|finding) \w+ -->\r?\n?", re.MULTILINE)


class PullView(PullRequest):
    """A pull request with the checks on its head, and its reviews."""

    issue: int | None
    checks: tuple[Check, ...]
    reviews: tuple[Review, ...]


def _unmarked(text: str) -> str:
    return _MARKER.sub("", text).strip()


def _review(review: Review) -> str:
    notes = [
        f"{one_line(note.path)}{f':{note.line}' if note.line else ''}\n{indent(_unmarked(note.body), '  ')}"
        for note in review.comments
    ]
    text = indent("\n\n".join(filter(None, [_unmarked(review.body), *notes])), "    ")
    return f"  {review.author.login}: {review.state.replace('_', ' ')}\n{text}".rstrip()


def _pretty(pull: PullView) -> str:
    state = "draft" if pull.draft and pull.state == "open" else pull.state
    conflicts = ", with conflicts" if pull.mergeable is False else ""
    checks = [f"  {check.state:8} {one_line(f'{check.name} {check.description}')}" for check in pull.checks]
    reviews = [_review(review) for review in pull.reviews]
    body = _unmarked(pull.body)
    return "\n".join(
        [
            f"#{pull.number} {one_line(pull.title)}",
            f"{state}{conflicts}: {pull.branch} into {pull.base}, by {pull.author.login}",
            pull.url,
            f"\n{body}\n" if body else "",
            *(["Checks:", *checks] if checks else ["No checks have run."]),
            *(["Reviews:", *reviews] if reviews else []),
        ]
    )


@command("pr view", result=PullView, pretty=_pretty)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    forge = session.forge
    pull = forge.pull_request(number)
    view = PullView(
        **dict(pull), issue=issue_of(pull), checks=forge.checks(pull.head), reviews=forge.reviews(number)
    )
    return Done(view, f"Pull request #{number} is {pull.state}")
