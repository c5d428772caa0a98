"""Reviews on Gitea, whose API cannot edit one: ours is replaced when it has something else to say."""

from collections.abc import Sequence

from miyabi_contract import Code, MiyabiError
from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.models import Review, ReviewComment, ReviewState, User
from miyabi_github.reviews import is_marked, same_comments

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
            comments=_comments(rest, number, raw),
        )
        for raw in rest.items(f"/pulls/{number}/reviews")
        if raw["state"] in _STATES and not raw["dismissed"]
    ]


def put_review(
    rest: Rest, viewer: User, number: int, commit: str, body: str, comments: Sequence[ReviewComment]
) -> None:
    path = f"/pulls/{number}/reviews"
    own = [
        (raw, _comments(rest, number, raw)) for raw in rest.items(path) if wire.user(raw["user"]) == viewer
    ]
    for raw, notes in own:
        # Posting would submit the viewer's pending comments too. Marked ones are from a write that was cut off.
        if raw["state"] == "PENDING" and notes:
            if not all(is_marked(note.body) for note in notes):
                message = f"{viewer.login} has a pending review of pull request #{number}"
                raise MiyabiError(Code.CONFLICT, message, suggestion="Submit or discard it first.")
            rest.write("DELETE", f"{path}/{raw['id']}")
    old = [(raw, notes) for raw, notes in own if raw["state"] == "COMMENT" and is_marked(raw["body"])]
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


def _comments(rest: Rest, number: int, review: Json) -> tuple[ReviewComment, ...]:
    if not review["comments_count"]:
        return ()
    reply = rest.check(rest.http.get(f"{rest.path}/pulls/{number}/reviews/{review['id']}/comments"))
    return tuple(
        ReviewComment(
            path=raw["path"], line=raw["position"] or raw["original_position"] or None, body=raw["body"]
        )
        for raw in sorted(reply.json, key=lambda raw: raw["id"])
    )
