"""What GitHub answers only in GraphQL: exact counts, who edited an issue, drafts, and how a merge stands."""

from operator import itemgetter
from typing import Any

from miyabi_contract import Code, MiyabiError, plain
from miyabi_github.hosted import wire
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json
from miyabi_github.http.replies import Reply
from miyabi_github.labels import STATES, canonical
from miyabi_github.missing import no_issue, no_pull_request
from miyabi_github.models import Edit, Overview, PullSummary, Repository

FORBIDDEN = "FORBIDDEN|INSUFFICIENT_SCOPES"
# How the original Miyabi spells the states. Asking for these too spares its repositories a second request.
_EMOJI = ("📥", "🔍", "🏗️", "👀", "✅", "🚫", "🛑", "⏸️")
_PULLS = """pullRequests(states: OPEN, first: 100, after: $after, orderBy: {field: CREATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes { number title url createdAt draft: isDraft branch: headRefName fromFork: isCrossRepository } }"""
_SIZES = "{ nodes { name issues(states: OPEN) { totalCount } } }"
_COUNTED = (*STATES, "tracked")
_SPELLINGS = ", ".join(f"${key}: [String!]" for key in _COUNTED)
_OVERVIEW = f"""query($owner: String!, $name: String!, $after: String, {_SPELLINGS}) {{
  repository(owner: $owner, name: $name) {{
    name url isPrivate owner {{ login }} defaultBranchRef {{ name }}
    open: issues(states: OPEN) {{ totalCount }}
    {" ".join(f"{key}: issues(states: OPEN, labels: ${key}) {{ totalCount }}" for key in _COUNTED)}
    labels(first: 100) {_SIZES}
    searched: labels(first: 100, query: "state") {_SIZES}
    {_PULLS} }} }}"""
_MORE_PULLS = f"""query($owner: String!, $name: String!, $after: String) {{
  repository(owner: $owner, name: $name) {{ {_PULLS} }} }}"""
_EDITS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    title body createdAt updatedAt
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { __typename login } } }
    timelineItems(last: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
      nodes { ... on RenamedTitleEvent { createdAt actor { __typename login } } } } } } }"""
_VIEWER = "query { viewer { login } }"
_SET_DRAFT = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } } }"""
_OF_PULL = """query($owner: String!, $name: String!, $number: Int!%s) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { %s } } }"""
_STANDING = """id baseRefName isInMergeQueue isMergeQueueEnabled mergeStateStatus reviewDecision
    mergeQueueEntry { baseCommit { oid } headCommit { oid } }
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
    baseRef { refUpdateRule {
      requiredApprovingReviewCount requiredStatusCheckContexts
      requiresConversationResolution requiresLinearHistory } }"""
_THREADS = (
    "reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { isResolved } }"
)
_APPROVALS = """query($owner: String!, $name: String!, $ref: String!) { repository(owner: $owner, name: $name) {
  ref(qualifiedName: $ref) { refUpdateRule { requiredApprovingReviewCount } } } }"""
_BEHIND = "baseRef { compare(headRef: $head) { behindBy } }"


def overview(rest: Rest) -> Overview:
    """The query has to name the state labels, and learns in the same breath whether it named them right."""
    memo = f"state labels of {rest.path}"
    usual: dict[str, list[str]] = {
        state: [f"state:{state}", f"{emoji} state:{state}"]
        for state, emoji in zip(STATES, _EMOJI, strict=True)
    }
    asked: dict[str, list[str]] = rest.http.recall(memo) or usual
    found = _count(rest, asked)
    # The search is fuzzy, so it is relied on only for labels past the first hundred.
    labels = found["labels"]["nodes"] + found["searched"]["nodes"]
    in_use = {label["name"]: size for label in labels if (size := label["issues"]["totalCount"])}
    real = {state: [name for name in in_use if canonical(name) == f"state:{state}"] for state in STATES}
    if any(
        name not in asked[state] or in_use[name] > found[state]["totalCount"]
        for state in STATES
        for name in real[state]
    ):
        asked = {state: real[state] or usual[state] for state in STATES}
        rest.http.remember(memo, asked)
        found = _count(rest, asked)
    page = found["pullRequests"]
    pulls = list(page["nodes"])
    while page["pageInfo"]["hasNextPage"]:
        page = _repository(rest, _MORE_PULLS, after=page["pageInfo"]["endCursor"])["pullRequests"]
        pulls += page["nodes"]
    total = found["open"]["totalCount"]
    return Overview(
        repository=Repository(
            owner=found["owner"]["login"],
            name=found["name"],
            url=found["url"],
            default_branch=(found["defaultBranchRef"] or {"name": "main"})["name"],
            private=found["isPrivate"],
        ),
        open_issues=total,
        by_state={state: found[state]["totalCount"] for state in STATES},
        untracked=total - found["tracked"]["totalCount"],
        pull_requests=tuple(map(PullSummary.model_validate, pulls)),
    )


def edits(rest: Rest, number: int) -> list[Edit]:
    """GraphQL has no conditional requests, so an answer stands for as long as the issue is unchanged."""
    memo = f"edits of {rest.path}/issues/{number}"
    found = rest.http.recall(memo)
    if found:
        issue = plain(rest.issue(number))
        found = found if all(issue[key] == found[key] for key in ("title", "body", "updatedAt")) else None
    if not found:
        if not (found := _repository(rest, _EDITS, number=number)["issue"]):
            raise no_issue(number)
        rest.http.remember(memo, found)
    history = found["userContentEdits"] or {"totalCount": 0, "nodes": []}
    changes = sorted(
        ((node["editedAt"], node["editor"]) for node in reversed(history["nodes"])), key=itemgetter(0)
    )
    if history["totalCount"] > len(changes):
        changes.append((found["updatedAt"], None))  # Edits that we were not shown could be anyone's.
    elif len(changes) > 1 and changes[0][0] == found["createdAt"]:
        del changes[0]  # The history begins with the text as it was filed.
    changes += [(node["createdAt"], node["actor"]) for node in found["timelineItems"]["nodes"]]
    changes.sort(key=itemgetter(0))
    return [Edit(editor=wire.user(who) if who else None, edited_at=when) for when, who in changes]


def installation_login(rest: Rest) -> str:
    """The bot behind an app's token, which REST's `/user` refuses to tell."""
    reply = rest.http.query(_endpoint(rest), {"query": _VIEWER})
    viewer = reply.ok and (reply.json.get("data") or {}).get("viewer")
    login: str = viewer["login"] if viewer else "github-actions"
    return login.removesuffix("[bot]") + "[bot]"


def set_draft(rest: Rest, node_id: str, draft: bool) -> Reply | None:
    """The reply if GitHub refused."""
    mutation = _SET_DRAFT % ("convertPullRequestToDraft" if draft else "markPullRequestReadyForReview")
    return _mutate(rest, mutation, id=node_id)


def enqueue(rest: Rest, node_id: str, head: str) -> Reply | None:
    """The reply if GitHub refused."""
    return _mutate(rest, _ENQUEUE, id=node_id, head=head)


def merge_standing(rest: Rest, number: int) -> Json:
    return _pull(rest, _OF_PULL % ("", _STANDING), number)


def required_approvals(rest: Rest, branch: str) -> int:
    """By branch protection, which is apart from rulesets."""
    ref = _repository(rest, _APPROVALS, ref=f"refs/heads/{branch}")["ref"] or {}
    return (ref.get("refUpdateRule") or {}).get("requiredApprovingReviewCount") or 0


def has_unresolved_threads(rest: Rest, number: int, after: str | None = None) -> bool:
    page = _pull(rest, _OF_PULL % (", $after: String", _THREADS), number, after=after)["reviewThreads"]
    return not all(thread["isResolved"] for thread in page["nodes"]) or (
        page["pageInfo"]["hasNextPage"]
        and has_unresolved_threads(rest, number, page["pageInfo"]["endCursor"])
    )


def is_behind(rest: Rest, number: int, head: str) -> bool:
    compared = _pull(rest, _OF_PULL % (", $head: String!", _BEHIND), number, head=head)["baseRef"]["compare"]
    return not compared or compared["behindBy"] > 0


def refusal(reply: Reply) -> MiyabiError:
    code = Code.AUTH_INSUFFICIENT_PERMISSIONS if reply.says(FORBIDDEN) else Code.API_ERROR
    return reply.error(code, f"GitHub refused a GraphQL request: {reply.complaint[0]}")


def _mutate(rest: Rest, mutation: str, **variables: Any) -> Reply | None:
    reply = rest.http.write("POST", _endpoint(rest), {"query": mutation, "variables": variables})
    return reply if reply and rest.check(reply).json.get("errors") else None


def _pull(rest: Rest, query: str, number: int, **variables: Any) -> Json:
    found: Json | None = _repository(rest, query, number=number, **variables)["pullRequest"]
    if found is None:
        raise no_pull_request(number)
    return found


def _count(rest: Rest, spellings: dict[str, list[str]]) -> Json:
    return _repository(
        rest, _OVERVIEW, tracked=[name for names in spellings.values() for name in names], **spellings
    )


def _repository(rest: Rest, query: str, **variables: Any) -> Json:
    variables |= {"owner": rest.owner, "name": rest.name}
    reply = rest.check(rest.http.query(_endpoint(rest), {"query": query, "variables": variables}))
    if any(error.get("type") != "NOT_FOUND" for error in reply.json.get("errors") or ()):
        raise refusal(reply)
    found: Json | None = reply.json["data"]["repository"]
    if found is None:
        raise rest.no_repository(reply)
    return found


def _endpoint(rest: Rest) -> str:
    """Enterprise Server has it beside the REST API, not below."""
    api = rest.http.api_url
    return f"{api.removesuffix('/v3') if api.endswith('/api/v3') else api}/graphql"
