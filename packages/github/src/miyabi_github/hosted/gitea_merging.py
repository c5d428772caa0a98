"""Merging on Gitea, where protection binds an admin too unless the merge is forced, which ours never is."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from urllib.parse import quote

from miyabi_contract import Code, MiyabiError
from miyabi_github.hosted import holds
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.models import Check, PullRequest

_STYLES = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


def style(rest: Rest) -> str | None:
    """The repository's default, which can be one that it no longer allows, else the first that it does."""
    settings = rest.settings()
    allowed = [name for name, setting in _STYLES.items() if settings.get(setting)]
    return min(allowed, key=lambda name: name != settings.get("default_merge_style"), default=None)


def merge_hold(rest: Rest, pull: PullRequest, checks: Callable[[str], list[Check]]) -> str | None:
    try:
        return next(_holds(rest, pull, checks), None)
    except MiyabiError as error:
        if error.code not in (Code.API_ERROR, Code.AUTH_INSUFFICIENT_PERMISSIONS):
            raise
        return holds.unreadable(pull, error)


def _holds(rest: Rest, pull: PullRequest, checks: Callable[[str], list[Check]]) -> Iterator[str]:
    if (chosen := style(rest)) is None:
        yield holds.NO_METHOD
    branch = rest.check(rest.http.get(f"{rest.path}/branches/{quote(pull.base)}")).json
    rule = _rule(rest, branch)
    if branch["protected"]:
        if not branch["user_can_merge"]:
            yield f"{pull.base} lets only certain people merge"
        # Gitea keeps `official` only on the latest review of each reviewer who counts.
        reviews = [raw for raw in rest.items(f"/pulls/{pull.number}/reviews") if raw["official"]]
        states = [raw["state"] for raw in reviews if not raw["dismissed"]]
        if rule.get("block_on_rejected_reviews") and "REQUEST_CHANGES" in states:
            yield holds.CHANGES_REQUESTED
        given = sum(
            raw["state"] == "APPROVED"
            and not (raw["dismissed"] or (raw["stale"] and rule.get("ignore_stale_approvals")))
            for raw in reviews
        )
        yield from holds.approvals(pull, branch["required_approvals"], given)
        if rule.get("block_on_official_review_requests") and "REQUEST_REVIEW" in states:
            yield "a requested review is outstanding"
        if branch["enable_status_check"]:
            reported = checks(pull.head)
            for pattern in branch["status_check_contexts"] or ["*"]:
                yield from holds.required_check(
                    pattern, [one for one in reported if _matches(one.name, pattern)]
                )
    must_be_current = rule.get("block_on_outdated_branch") or chosen == "fast-forward-only"
    if must_be_current and rest.pull(pull.number)["merge_base"] != branch["commit"]["id"]:
        yield holds.behind(pull)


def _rule(rest: Rest, branch: Json) -> Json:
    """The whole rule, which only an admin is shown. Others learn of the rest when the merge is refused."""
    name = branch["effective_branch_protection_name"]
    reply = rest.http.get(f"{rest.path}/branch_protections/{quote(name, safe='')}") if name else None
    return reply.json if reply and reply.ok else {}


def _matches(name: str, pattern: str) -> bool:
    """Gitea's globs have `{a,b}` too."""
    before, brace, rest = pattern.partition("{")
    options, closed, after = rest.partition("}")
    if brace and closed:
        return any(_matches(name, before + option + after) for option in options.split(","))
    return fnmatchcase(name, pattern)
