"""Our review on GitHub, where its body and each comment can be edited in place."""

from collections.abc import Iterator, Sequence

from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.models import ReviewComment, User
from miyabi_github.reviews import is_marked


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


def _take(posted: list[Json], note: Json, keys: Sequence[str]) -> Json | None:
    """Remove and return the first of `posted` that agrees with `note` on `keys`."""
    found = next((raw for raw in posted if all(raw.get(key) == note[key] for key in keys)), None)
    if found:
        posted.remove(found)
    return found
