"""The fake's GraphQL: the part of GitHub's schema that it serves, really executed."""

from functools import cache

from graphql import GraphQLError, build_schema, graphql_sync

from support.fake_github import shapes
from support.fake_github.messages import Reply
from support.fake_github.state import ACTIONS

_SCHEMA = """
    type Query { viewer: User!, repository(owner: String!, name: String!): Repository }
    type Mutation {
        markPullRequestReadyForReview(input: PullInput!): PullPayload
        convertPullRequestToDraft(input: PullInput!): PullPayload
        enqueuePullRequest(input: EnqueueInput!): EnqueuePayload }
    scalar GitObjectID
    input EnqueueInput { pullRequestId: ID!, expectedHeadOid: GitObjectID }
    type EnqueuePayload { mergeQueueEntry: Entry }
    type Entry { id: ID!, baseCommit: Commit, headCommit: Commit }
    type Commit { oid: GitObjectID! }
    input PullInput { pullRequestId: ID! }
    type PullPayload { pullRequest: PullRequest }
    interface Actor { login: String! }
    type User implements Actor { login: String! }
    type Bot implements Actor { login: String! }
    type Ref { name: String!, refUpdateRule: Protection, compare(headRef: String!): Comparison }
    type Comparison { behindBy: Int! }
    type Protection {
        requiredApprovingReviewCount: Int, requiredStatusCheckContexts: [String]
        requiresConversationResolution: Boolean!, requiresLinearHistory: Boolean! }
    type PageInfo { hasNextPage: Boolean!, endCursor: String }
    enum State { OPEN, CLOSED }
    enum OrderField { CREATED_AT }
    enum Direction { DESC }
    enum ItemType { RENAMED_TITLE_EVENT }
    input Order { field: OrderField!, direction: Direction! }
    type Repository {
        name: String!, url: String!, isPrivate: Boolean!, owner: User!, defaultBranchRef: Ref
        issue(number: Int!): Issue
        ref(qualifiedName: String!): Ref
        pullRequest(number: Int!): PullRequest
        issues(states: [State!], labels: [String!]): Count!
        labels(first: Int!, query: String): Labels
        pullRequests(states: [State!], first: Int!, after: String, orderBy: Order!): PullRequests! }
    type Count { totalCount: Int! }
    type Labels { totalCount: Int!, nodes: [Label] }
    type Label { name: String!, issues(states: [State!]): Count! }
    type PullRequests { pageInfo: PageInfo!, nodes: [PullRequest] }
    type PullRequest {
        id: ID!, number: Int!, title: String!, url: String!, createdAt: String!, isDraft: Boolean!
        headRefName: String!, isCrossRepository: Boolean!
        baseRefName: String!, baseRef: Ref, isInMergeQueue: Boolean!, isMergeQueueEnabled: Boolean!
        mergeStateStatus: String!, reviewDecision: String, mergeQueueEntry: Entry
        latestOpinionatedReviews(first: Int!, writersOnly: Boolean!): Reviews
        reviewThreads(first: Int!, after: String): Threads! }
    type Reviews { nodes: [Review] }
    type Review { state: String! }
    type Threads { pageInfo: PageInfo!, nodes: [Thread] }
    type Thread { isResolved: Boolean! }
    type Issue {
        title: String!, body: String!, createdAt: String!, updatedAt: String!
        userContentEdits(first: Int!): Edits
        timelineItems(last: Int!, itemTypes: [ItemType!]!): Timeline! }
    type Edits { totalCount: Int!, nodes: [Edit] }
    type Edit { editedAt: String!, editor: Actor }
    type Timeline { nodes: [RenamedTitleEvent] }
    type RenamedTitleEvent { createdAt: String!, actor: Actor }
"""


@cache
def _schema():
    return build_schema(_SCHEMA)


def answer(fake, request):
    def repository(info, owner, name):
        repo = fake.repositories.get(f"{owner}/{name}".casefold())
        if repo is None or repo.permission(request.user) == "none":
            raise _error("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return _repository(repo, request.user)

    def writable(node_id):
        pulls = ((repo, item) for repo in fake.repositories.values() for item in repo.open_pulls())
        repo, item = next(pair for pair in pulls if f"N_{pair[1].id}" == node_id)
        if not repo.writable_by(request.user):
            raise _error("FORBIDDEN", "Resource not accessible")
        return repo, item

    def enqueue(info, input):
        _, item = writable(input["pullRequestId"])
        if input["expectedHeadOid"] != item.head:
            raise _error("UNPROCESSABLE", "Pull request head has changed")
        item.queued = True
        return {"mergeQueueEntry": {"id": item.id}}

    def set_draft(node_id, draft):
        repo, item = writable(node_id)
        if request.user == ACTIONS and not repo.actions_switch_drafts:
            raise _error("FORBIDDEN", "Resource not accessible by integration")
        if draft and not repo.drafts:
            raise _error("UNPROCESSABLE", "Draft pull requests are not supported in this repository.")
        item.draft, item.updated_at = draft, repo.now
        return {"pullRequest": _pull(repo, item)}

    root = {
        "viewer": {"login": request.user},
        "repository": repository,
        "enqueuePullRequest": enqueue,
        "markPullRequestReadyForReview": lambda info, input: set_draft(input["pullRequestId"], False),
        "convertPullRequestToDraft": lambda info, input: set_draft(input["pullRequestId"], True),
    }
    result = graphql_sync(
        _schema(), request.body["query"], root, variable_values=request.body.get("variables")
    )
    errors = [{"message": error.message, **(error.extensions or {})} for error in result.errors or ()]
    return Reply(200, {"data": result.data} | ({"errors": errors} if errors else {}))


def _error(kind, message):
    return GraphQLError(message, extensions={"type": kind})


def _actor(login):
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def _pull(repo, item):
    shape = {"number": item.number, "title": item.title, "url": shapes.web(repo, item)}
    shape |= {"headRefName": item.branch, "isCrossRepository": bool(item.fork)}
    return shape | {"createdAt": item.created_at, "isDraft": item.draft}


def _ref(repo, branch):
    protection = repo.protection.get(branch)
    return {
        "compare": lambda info, **head: {"behindBy": not repo.contains(head["headRef"], repo.tips[branch])},
        "refUpdateRule": protection
        and {
            "requiredApprovingReviewCount": protection["approvals"],
            "requiredStatusCheckContexts": protection["checks"],
            "requiresConversationResolution": False,
            "requiresLinearHistory": False,
        },
    }


def _standing(repo, item, viewer):
    status = "BEHIND" if repo.is_outdated(item) else "BLOCKED" if repo.refusal(item, viewer) else "CLEAN"
    notes = [note for found in item.reviews for note in found["comments"] if "in_reply_to_id" not in note]
    base, head = (commit and {"oid": commit} for commit in item.queue_commits)
    return {
        "id": f"N_{item.id}",
        "baseRefName": item.base,
        "baseRef": _ref(repo, item.base),
        "isInMergeQueue": item.queued,
        "mergeQueueEntry": {"baseCommit": base, "headCommit": head} if item.queued else None,
        "isMergeQueueEnabled": "merge_queue" in repo.rules_of(item),
        "mergeStateStatus": status,
        "latestOpinionatedReviews": {"nodes": [{"state": state} for state in repo.approvals(item)]},
        "reviewThreads": {
            "pageInfo": {"hasNextPage": False},
            "nodes": [{"isResolved": note.get("resolved", False)} for note in notes],
        },
    }


def _repository(repo, viewer):
    def issues(info, states, labels=None):
        """Unlike REST's filter, this one matches any of the labels."""
        found = [item for item in repo.items.values() if not item.branch and item.state.upper() in states]
        if labels is not None:
            found = [item for item in found if any(label["name"] in labels for label in item.labels)]
        return {"totalCount": len(found)}

    def labels(info, first, query=""):
        names = [label["name"] for key, label in repo.labels.items() if query in key]
        nodes = [
            {"name": name, "issues": lambda info, states, name=name: issues(info, states, [name])}
            for name in names
        ]
        return {"totalCount": len(nodes), "nodes": nodes[:first]}

    def pull_requests(info, first, after=None, **order):
        assert first <= 100
        pulls, start = repo.open_pulls()[::-1], int(after or 0)
        page = {"hasNextPage": start + first < len(pulls), "endCursor": str(start + first)}
        return {"pageInfo": page, "nodes": [_pull(repo, item) for item in pulls[start : start + first]]}

    def pull_request(info, number):
        item = repo.items.get(number)
        if item is None or not item.branch:
            raise _error("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        return _pull(repo, item) | _standing(repo, item, viewer)

    def issue(info, number):
        item = repo.items.get(number)
        if item is None or item.branch:
            raise _error("NOT_FOUND", f"Could not resolve to an Issue with the number of {number}.")
        renames = [event for event in item.events if event["event"] == "renamed"]
        return {
            "title": item.title,
            "body": item.body,
            "createdAt": item.created_at,
            "updatedAt": item.updated_at,
            "userContentEdits": {
                "totalCount": len(item.edits),
                "nodes": [{"editedAt": when, "editor": _actor(who)} for when, who in item.edits],
            },
            "timelineItems": {
                "nodes": [{"createdAt": e["created_at"], "actor": _actor(e["actor"])} for e in renames]
            },
        }

    return {
        "name": repo.name,
        "url": shapes.web(repo),
        "isPrivate": repo.private,
        "owner": {"login": repo.owner},
        "defaultBranchRef": {"name": repo.default_branch} if repo.tips else None,
        "issues": issues,
        "labels": labels,
        "pullRequests": pull_requests,
        "pullRequest": pull_request,
        "ref": lambda info, **ref: _ref(repo, ref["qualifiedName"].removeprefix("refs/heads/")),
        "issue": issue,
    }
