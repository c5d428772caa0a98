"""Merging on GitHub under branch protection, rulesets and merge queues.

None of them binds the REST call of a token that may bypass them, and `mergeStateStatus` is worked out for whoever
asks. So each rule is read and tested here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from miyabi_contract import Code, MiyabiError
from miyabi_github.hosted import github_checks, graphql, holds
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.models import PullRequest, QueueEntry, User

_METHODS = {"allow_merge_commit": "merge", "allow_squash_merge": "squash", "allow_rebase_merge": "rebase"}
_NOT_ABOUT_MERGING = {"creation", "deletion", "non_fast_forward", "copilot_code_review", "merge_queue"}
_NEED_A_DECISION = ("require_code_owner_review", "require_last_push_approval", "required_reviewers")
_REFUSALS = (Code.API_ERROR, Code.AUTH_INSUFFICIENT_PERMISSIONS)


@dataclass
class _Rules:
    """Protection and every ruleset together. `untested` are those that only GitHub can test, with their rulesets."""

    methods: list[str]
    approvals: int = 0
    checks: list[str] = field(default_factory=list)
    resolved: bool = False
    up_to_date: bool = False
    locked: bool = False
    untested: list[tuple[str, int | None]] = field(default_factory=list)

    def only(self, methods: list[str]) -> None:
        self.methods = [method for method in self.methods if method in methods]


def merge_hold(rest: Rest, viewer: User, pull: PullRequest) -> str | None:
    try:
        standing = graphql.merge_standing(rest, pull.number)
        if viewer.is_actions_token and standing["isMergeQueueEnabled"] and not standing["isInMergeQueue"]:
            return "the Actions token would start no CI in the merge queue; add the secret MIYABI_TOKEN"
        return next(_holds(rest, pull, standing, _rules(rest, standing)), None)
    except MiyabiError as error:
        if error.code not in _REFUSALS:
            raise
        return holds.unreadable(pull, error)


def merge(rest: Rest, number: int, head: str) -> str:
    if not number:  # A dry run's stand-in.
        return ""
    standing, methods = None, _allowed(rest.facts())
    # Whoever merges although the rules cannot be read gets GitHub's own answer.
    try:
        standing = graphql.merge_standing(rest, number)
        methods = _rules(rest, standing).methods
    except MiyabiError as error:
        if error.code not in _REFUSALS:
            raise
    if standing and standing["isMergeQueueEnabled"]:
        if not standing["isInMergeQueue"] and (refused := graphql.enqueue(rest, standing["id"], head)):
            raise refused.error(Code.CONFLICT, holds.not_merged(number, refused.complaint[0]))
        return ""
    if not methods:
        raise MiyabiError(Code.CONFLICT, holds.not_merged(number, holds.NO_METHOD))
    for method in methods:
        request = {"sha": head, "merge_method": method}
        reply = rest.http.write("PUT", f"{rest.path}/pulls/{number}/merge", request)
        if not (
            reply and reply.status == 405 and reply.says("merge(s| commits) are not allowed|contain merge")
        ):
            break
    if reply and reply.status in (405, 409):
        raise reply.error(Code.CONFLICT, holds.not_merged(number, reply.complaint[0]))
    if reply and reply.status == 404:
        rest.pull(number)  # If it is there, the 404 stood for a 403.
        raise reply.error(
            Code.AUTH_INSUFFICIENT_PERMISSIONS, f"The token may not merge pull request #{number}"
        )
    return str(rest.check(reply).json["sha"]) if reply else ""


def queue_entry(rest: Rest, number: int) -> QueueEntry | None:
    try:
        standing = graphql.merge_standing(rest, number)
        if not (entry := standing["mergeQueueEntry"]):
            return None
        base, commit = ((entry[end] or {}).get("oid") for end in ("baseCommit", "headCommit"))
        return QueueEntry(base=base, commit=commit, required=tuple(_rules(rest, standing).checks))
    except MiyabiError as error:
        if error.code not in _REFUSALS:
            raise
        return None


def _holds(rest: Rest, pull: PullRequest, standing: Json, rules: _Rules) -> Iterator[str]:
    """The most telling reason comes first."""
    queue, status = standing["isMergeQueueEnabled"], standing["mergeStateStatus"]
    if standing["isInMergeQueue"]:
        yield "it is in the merge queue"
    if rules.locked:
        yield f"a ruleset restricts updates to {pull.base}"
    if not (rules.methods or queue):
        yield holds.NO_METHOD
    if standing["reviewDecision"] == "CHANGES_REQUESTED":
        yield holds.CHANGES_REQUESTED
    opinions = [review["state"] for review in standing["latestOpinionatedReviews"]["nodes"]]
    yield from holds.approvals(pull, rules.approvals, opinions.count("APPROVED"))
    if standing["reviewDecision"] == "REVIEW_REQUIRED":
        yield f"{pull.base} requires a review that it does not have yet"
    checks = github_checks.checks(rest, pull.head)
    for name in rules.checks:
        yield from holds.required_check(name, [check for check in checks.found if check.name == name])
    if rules.resolved and graphql.has_unresolved_threads(rest, pull.number):
        yield f"{pull.base} requires every review thread to be resolved"
    is_behind = status == "BEHIND" or (rules.up_to_date and graphql.is_behind(rest, pull.number, pull.head))
    if is_behind and not queue:
        yield holds.behind(pull)
    if status == "UNKNOWN":
        yield "GitHub has not yet worked out whether it may be merged"
    if status == "BLOCKED" and not queue:
        yield f"GitHub says that a rule of {pull.base} blocks it"
    if status == "UNSTABLE" and not checks.complete and all(one.state == "success" for one in checks.found):
        yield "a check that the token may not read has not passed"
    for rule, ruleset in rules.untested:
        if _may_bypass(rest, ruleset):
            yield f"only GitHub can test the rule {rule} of {pull.base}, and this token would bypass it"


def _rules(rest: Rest, standing: Json) -> _Rules:
    rules = _Rules(_allowed(rest.settings()))
    if protection := (standing["baseRef"] or {}).get("refUpdateRule"):
        rules.approvals = protection["requiredApprovingReviewCount"] or 0
        rules.checks += protection["requiredStatusCheckContexts"] or ()
        rules.resolved = protection["requiresConversationResolution"]
        if protection["requiresLinearHistory"]:
            rules.only(["squash", "rebase"])
    for rule in _rulesets(rest, standing["baseRefName"]):
        kind, given = rule["type"], rule.get("parameters") or {}
        if kind == "pull_request":
            rules.approvals = max(rules.approvals, given.get("required_approving_review_count", 0))
            rules.resolved |= given.get("required_review_thread_resolution", False)
            rules.only(given.get("allowed_merge_methods", rules.methods))
            if standing["reviewDecision"] != "APPROVED":
                rules.untested += [
                    (key, rule.get("ruleset_id")) for key in _NEED_A_DECISION if given.get(key)
                ]
        elif kind == "required_status_checks":
            rules.checks += [check["context"] for check in given.get("required_status_checks", ())]
            rules.up_to_date |= given.get("strict_required_status_checks_policy", False)
        elif kind == "required_linear_history":
            rules.only(["squash", "rebase"])
        elif kind == "update":
            rules.locked = True
        elif kind not in _NOT_ABOUT_MERGING:
            rules.untested.append((kind, rule.get("ruleset_id")))
    return rules


def _rulesets(rest: Rest, branch: str) -> list[Json]:
    try:
        return list(rest.items(f"/rules/branches/{quote(branch, safe='')}", optional=True))
    except MiyabiError as error:
        # A private repository on the free plan has none, and GitHub answers with an offer.
        if error.code is Code.AUTH_INSUFFICIENT_PERMISSIONS and "upgrade to github" in error.message.lower():
            return []
        raise


def _may_bypass(rest: Rest, ruleset: int | None) -> bool:
    """If not, GitHub itself refuses a merge that breaks the rule."""
    reply = rest.http.get(f"{rest.path}/rulesets/{ruleset}")
    return not reply.ok or reply.json.get("current_user_can_bypass") != "never"


def _allowed(settings: Json) -> list[str]:
    """A token that is not shown these settings has each method tried in turn."""
    return [method for setting, method in _METHODS.items() if settings.get(setting, True)]
