"""Our one review of a pull request: how it is marked, posted and told from people's reviews."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from miyabi_contract.markdown import marker, markers
from miyabi_github.forge import Forge
from miyabi_github.limits import check_text
from miyabi_github.models import Review, ReviewComment
from miyabi_github.once import ListLag, read_back, write_once


@runtime_checkable
class ReviewingForge(Forge, Protocol):
    """A forge that can post our review. One that is only a `Forge` gets none."""

    def put_review(self, number: int, commit: str, body: str, comments: Sequence[ReviewComment]) -> None:
        """Make the viewer's marked review and comments say this, writing only what differs.

        It neither approves nor requests changes. Each comment's line is in the diff, as numbered in `commit`.
        """


def post_review(
    forge: ReviewingForge,
    number: int,
    commit: str,
    body: str,
    comments: Sequence[ReviewComment],
    lag: ListLag,
    *,
    tried_before: bool,
) -> None:
    """Post our review, or bring it up to date. The caller stores what tells its next run `tried_before`."""
    body = f"{marker('review', commit)}\n\n{body}".strip()
    comments = [note.but(body=f"{marker('finding', 'line')}\n\n{note.body}".strip()) for note in comments]
    for text in (body, *(note.body for note in comments)):
        check_text(body=text)

    def viewers() -> list[Review]:
        return [review for review in forge.reviews(number) if review.author == forge.viewer()]

    def write() -> bool:
        forge.put_review(number, commit, body, comments)
        return True

    def find() -> bool | None:
        found = viewers()
        bodies = [review.body for review in found if is_marked(review.body)]
        notes = [note for review in found for note in review.comments if is_marked(note.body)]
        return (bodies == [body] and same_comments(notes, comments)) or None

    if tried_before:
        read_back(lambda: any(is_marked(review.body) for review in viewers()) or None, lag)
    suggestion = (
        f"Run `miyabi agent run review --pr {number}`; it reads the forge back before it writes again."
    )
    write_once(write, find, lag, suggestion=suggestion, intent_stored=True)


def without_ours(reviews: Iterable[Review]) -> list[Review]:
    """What people wrote, although we may share a login with one of them.

    GitHub puts a comment that is added later in a review of its own, which has no body to mark.
    """
    return [
        review.but(comments=tuple(note for note in review.comments if not is_marked(note.body)))
        for review in reviews
        if not (review.state == "commented" and is_marked(review.body))
    ]


def is_marked(body: str) -> bool:
    """Only on the first line, since a person may paste what we wrote below their own words."""
    first = body.partition("\n")[0]
    return bool(markers(first, "review") or markers(first, "finding"))


def same_comments(one: Iterable[ReviewComment], other: Iterable[ReviewComment]) -> bool:
    return sorted(map(repr, one)) == sorted(map(repr, other))
