"""Reviews and their threads on GitHub, where our review and each of its comments can be edited in place."""

from collections.abc import Iterator, Sequence

from miyabi_github import stand_ins
from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.limits import check_text
from miyabi_github.models import Comment, Review, ReviewComment, ReviewState, User
from miyabi_github.reviews import is_marked

_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "COMMENTED": "commented",
}


def reviews(rest: Rest, number: int) -> list[Review]:
    submitted = [raw for raw in rest.items(f"/pulls/{number}/reviews") if raw["state"] in _STATES]
    inline = list(rest.items(f"/pulls/{number}/comments")) if submitted else []
    return [
        Review(
            id=raw["id"],
            author=wire.user(raw["user"]),
            state=_STATES[raw["state"]],
            body=raw["body"] or "",
            comments=tuple(
                ReviewComment.model_validate(_comment(note), from_attributes=True)
                for note in inline
                if note["pull_request_review_id"] == raw["id"]
            ),
        )
        for raw in submitted
    ]


def thread_comments(rest: Rest, number: int) -> list[Comment]:
    return sorted(map(_comment, rest.items(f"/pulls/{number}/comments")), key=lambda comment: comment.id)


def reply(rest: Rest, viewer: User, number: int, to: Comment, body: str) -> Comment:
    check_text(body=body)

    def landed() -> Json | None:
        later = (raw for raw in rest.items(f"/pulls/{number}/comments") if raw["id"] > to.id)
        same = (raw for raw in later if (raw.get("in_reply_to_id"), raw["body"]) == (to.thread, body))
        return next((raw for raw in same if wire.user(raw["user"]) == viewer), None)

    path = f"{rest.path}/pulls/{number}/comments/{to.thread}/replies"
    answer = rest.http.write("POST", path, {"body": body}, landed=landed)
    return _comment(rest.check(answer).json) if answer else stand_ins.reply(to, body, rest.http.clock.now())


def put_review(
    rest: Rest, viewer: User, number: int, commit: str, body: str, comments: Sequence[ReviewComment]
) -> None:
    def ours(part: str) -> Iterator[Json]:
        listed = rest.items(f"/pulls/{number}/{part}")
        return (raw for raw in listed if wire.user(raw["user"]) == viewer and is_marked(raw["body"] or ""))

    def create(part: str, request: Json) -> None:
        def landed() -> Json | None:
            keys = ("body", "path", "line")
            return next((raw for raw in ours(part) if all(raw.get(k) == request.get(k) for k in keys)), None)

        path = f"{rest.path}/pulls/{number}/{part}"
        if reply := rest.http.write("POST", path, {"commit_id": commit, **request}, landed=landed):
            rest.check(reply)

    wanted: list[Json] = [{"path": c.path, "line": c.line, "side": "RIGHT", "body": c.body} for c in comments]
    review, posted = next(ours("reviews"), None), list(ours("comments"))
    # GitHub moves a comment's `line` along with later commits, and makes it null once that line is rewritten.
    wanted = [note for note in wanted if not _take(posted, note, ("path", "line", "body"))]
    new = []
    for note in wanted:
        if old := _take(posted, note, ("path", "line")):
            rest.write("PATCH", f"/pulls/comments/{old['id']}", {"body": note["body"]})
        else:
            new.append(note)
    for gone in posted:
        reply = rest.http.write("DELETE", f"{rest.path}/pulls/comments/{gone['id']}")
        if reply and reply.status != 404:
            rest.check(reply)
    if review is None:
        create("reviews", {"event": "COMMENT", "body": body, "comments": new})
        return
    if review["body"] != body:
        rest.write("PUT", f"/pulls/{number}/reviews/{review['id']}", {"body": body})
    for note in new:
        create("comments", note)


def _comment(raw: Json) -> Comment:
    line = raw.get("line") or raw.get("original_line")
    return wire.comment(raw).but(thread=raw.get("in_reply_to_id") or raw["id"], line=line)


def _take(posted: list[Json], note: Json, keys: Sequence[str]) -> Json | None:
    """Remove and return the first of `posted` that agrees with `note` on `keys`."""
    found = next((raw for raw in posted if all(raw.get(key) == note[key] for key in keys)), None)
    if found:
        posted.remove(found)
    return found
