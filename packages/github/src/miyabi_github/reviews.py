"""Our one review of a pull request: how it is marked, posted and told from people's reviews."""

from collections import Counter
from collections.abc import Iterable, Sequence

from miyabi_contract.markdown import marker, markers
from miyabi_github.forge import Forge
from miyabi_github.limits import check_text
from miyabi_github.models import Comment, Review, ReviewComment
from miyabi_github.once import ListLag, read_back, write_once


def post_review(
    forge: Forge,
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

    A reply, or a comment that is added later, is a review of its own, which has no body to mark.
    """
    return [
        review.but(comments=tuple(note for note in review.comments if not is_ours(note.body)))
        for review in reviews
        if not (review.state == "commented" and is_ours(review.body))
    ]


def is_ours(body: str) -> bool:
    """Only the first line counts, unquoted: a person may paste or quote what we wrote beside their own words."""
    first = body.partition("\n")[0]
    return "<!-- miyabi:" in first and not first.lstrip().startswith(">")


def is_marked(body: str) -> bool:
    """Whether it is our review or one of its findings, which a later run rewrites. A reply of ours is neither."""
    first = body.partition("\n")[0]
    return is_ours(first) and bool(markers(first, "review") or markers(first, "finding"))


def same_comments(one: Iterable[ReviewComment], other: Iterable[ReviewComment]) -> bool:
    return Counter(note.but(id=None) for note in one) == Counter(note.but(id=None) for note in other)


def threaded_by_line(comments: Iterable[Comment]) -> list[Comment]:
    """For a forge on which the comments on one line are one thread."""
    first: dict[tuple[str | None, int | None], int] = {}
    return [
        comment.but(thread=first.setdefault((comment.path, comment.line), comment.id))
        for comment in sorted(comments, key=lambda comment: comment.id)
    ]
