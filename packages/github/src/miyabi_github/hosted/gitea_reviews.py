"""Reviews on Gitea, whose API cannot edit one: ours is replaced when it has something else to say."""

from collections.abc import Sequence

from miyabi_contract import Code, MiyabiError
from miyabi_github import stand_ins
from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.limits import check_text
from miyabi_github.models import Comment, Review, ReviewComment, ReviewState, User
from miyabi_github.reviews import is_marked, is_ours, same_comments, threaded_by_line

_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "commented",
}


def reviews(rest: Rest, number: int) -> list[Review]:
    return [
        Review(
            id=raw["id"],
            author=wire.user(raw["user"]),
            state=_STATES[raw["state"]],
            body=raw["body"],
            # A reply in the web page joins the review that it answers, whoever wrote it.
            comments=tuple(
                _note(note)
                for note in _notes(rest, number, raw)
                if wire.user(note["user"]) == wire.user(raw["user"])
            ),
        )
        for raw in rest.items(f"/pulls/{number}/reviews")
        if raw["state"] in _STATES and not raw["dismissed"]
    ]


def thread_comments(rest: Rest, number: int) -> list[Comment]:
    notes = _submitted_notes(rest, number, list(rest.items(f"/pulls/{number}/reviews")))
    # A line of the old text has a thread of its own, which the sign keeps apart.
    signed = (wire.comment(raw).but(line=raw["position"] or -raw["original_position"]) for raw in notes)
    return [comment.but(line=abs(comment.line or 0) or None) for comment in threaded_by_line(signed)]


def reply(rest: Rest, viewer: User, number: int, to: Comment, body: str) -> Comment:
    """The API has no replies, but a review's comment on the same line joins the thread."""
    check_text(body=body)
    listed = list(rest.items(f"/pulls/{number}/reviews"))
    _clear_pending(rest, viewer, number, listed)
    asked = next((raw for raw in _submitted_notes(rest, number, listed) if raw["id"] == to.id), None)
    on_old_text = asked and not asked["position"]
    note = {"path": to.path, "old_position" if on_old_text else "new_position": to.line, "body": body}
    answer = rest.write(
        "POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "body": "", "comments": [note]}
    )
    if answer is None:
        return stand_ins.reply(to, body, rest.http.clock.now())
    try:
        return wire.comment(_notes(rest, number, answer.json)[-1]).but(thread=to.thread, line=to.line)
    except MiyabiError as error:
        raise MiyabiError(Code.OUTCOME_UNKNOWN, f"The reply was posted, but then: {error}") from error


def put_review(
    rest: Rest, viewer: User, number: int, commit: str, body: str, comments: Sequence[ReviewComment]
) -> None:
    path = f"/pulls/{number}/reviews"
    listed = list(rest.items(path))
    _clear_pending(rest, viewer, number, listed)
    old = [
        (raw, [_note(note) for note in _notes(rest, number, raw)])
        for raw in listed
        if wire.user(raw["user"]) == viewer and raw["state"] == "COMMENT" and is_marked(raw["body"])
    ]
    marked = [note for note in old[-1][1] if is_marked(note.body)] if old else []
    if old and old[-1][0]["body"] == body and same_comments(marked, comments):
        old.pop()
    else:
        placed = [{"path": note.path, "new_position": note.line, "body": note.body} for note in comments]
        rest.write("POST", path, {"event": "COMMENT", "commit_id": commit, "body": body, "comments": placed})
    for raw, notes in old:
        # A person's reply belongs to the review that it answers, and would be deleted with it.
        if all(is_marked(note.body) for note in notes):
            rest.write("DELETE", f"{path}/{raw['id']}")


def _clear_pending(rest: Rest, viewer: User, number: int, listed: list[Json]) -> None:
    """Posting would submit the viewer's pending comments too. Ours are from a write that was cut off."""
    for raw in listed:
        if (
            raw["state"] == "PENDING"
            and wire.user(raw["user"]) == viewer
            and (notes := _notes(rest, number, raw))
        ):
            if not all(is_ours(note["body"]) for note in notes):
                message = f"{viewer.login} has a pending review of pull request #{number}"
                raise MiyabiError(Code.CONFLICT, message, suggestion="Submit or discard it first.")
            rest.write("DELETE", f"/pulls/{number}/reviews/{raw['id']}")


def _notes(rest: Rest, number: int, review: Json) -> list[Json]:
    if not review["comments_count"]:
        return []
    answer = rest.check(rest.http.get(f"{rest.path}/pulls/{number}/reviews/{review['id']}/comments"))
    return sorted(answer.json, key=lambda raw: raw["id"])


def _submitted_notes(rest: Rest, number: int, listed: list[Json]) -> list[Json]:
    return [note for raw in listed if raw["state"] in _STATES for note in _notes(rest, number, raw)]


def _note(raw: Json) -> ReviewComment:
    line = raw["position"] or raw["original_position"] or None
    return ReviewComment(path=raw["path"], line=line, body=raw["body"], id=raw["id"])
