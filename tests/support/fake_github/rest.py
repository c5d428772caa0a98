"""The fake's REST operations, each under its path in GitHub's description."""

import re
from urllib.parse import unquote, urlencode

from support.fake_github import shapes
from support.fake_github.messages import RefusedError, Reply, invalid, not_found
from support.fake_github.state import ACTIONS

ROUTES = []
_REPO = "/repos/{owner}/{repo}"
_ISSUE = "/issues/{issue_number}"
_PULL = "/pulls/{pull_number}"
_DEEPEST_PAGE = 10_000
_REVIEWS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def route(method, path, *, writers=False):
    """A handler takes the repository, the request and the path's parameters."""

    def register(handler):
        pattern = re.compile(re.sub(r"{\w+}", "([^/]+)", path))
        ROUTES.append((method, pattern, _REPO + path, writers, handler))
        return handler

    return register


def answer(repo, request, below):
    """The operation's path in the description, and its reply."""
    for method, pattern, template, writers, handler in ROUTES:
        if method == request.method and (match := pattern.fullmatch(below)):
            try:
                if writers and not repo.writable_by(request.user):
                    raise RefusedError(403, "Must have push access to repository")
                _check_sizes(request.body or {})
                return template, handler(repo, request, *map(unquote, match.groups()))
            except RefusedError as refused:
                return template, refused.reply
    raise not_found()


def _check_sizes(body):
    for key, limit in (("title", 256), ("body", 65536), ("description", 140)):
        if len(body.get(key) or "") > limit:
            raise invalid(f"{key} is too long (maximum is {limit} characters)")


def _page(repo, request, things, shape, wrap=None, cursor=False):
    """Links point at `/repositories/ID`, as GitHub's do. The issue list is paged by cursor."""
    size = min(int(request.query.get("per_page", 30)), 100)
    page = int(request.query.get("page", 1))
    start = int(request.query["after"]) if "after" in request.query else (page - 1) * size
    if start >= _DEEPEST_PAGE and "after" not in request.query:
        raise invalid("Pagination with the page parameter is not supported for large datasets")
    headers = {}
    if start + size < len(things):
        query = request.query | {"page": page + 1} | ({"after": start + size} if cursor else {})
        below = re.sub(r"^/(repos/[^/]+|repositories)/[^/]+", "", request.path)
        headers["Link"] = (
            f'<{repo.fake.api_url}/repositories/{repo.id}{below}?{urlencode(query)}>; rel="next"'
        )
    shaped = [shape(repo, thing) for thing in things[start : start + size]]
    return Reply(200, wrap(shaped) if wrap else shaped, headers)


def _selected(repo, request):
    state, items = request.query.get("state", "open"), reversed(repo.items.values())
    items = (
        items if state == "all" else (item for item in items if (item.closed_at is None) == (state == "open"))
    )
    return [item for item in items if repo.listed(item.created_at)] if repo.fake.lag else list(items)


@route("GET", "")
def get_repository(repo, request):
    return Reply(200, shapes.repository(repo, request.user))


@route("GET", "/collaborators/{username}/permission", writers=True)
def get_permission(repo, request, login):
    if login not in repo.fake.tokens:
        raise not_found()
    level = "none" if login.endswith("[bot]") else repo.permission(login)
    return Reply(
        200,
        {
            "permission": level,
            "role_name": level,
            "user": shapes.user(repo.fake, login) | {"role_name": level},
        },
    )


@route("GET", "/labels")
def list_labels(repo, request):
    return _page(repo, request, list(repo.labels.values()), shapes.label)


@route("POST", "/labels", writers=True)
def create_label(repo, request):
    if request.body["name"].casefold() in repo.labels:
        raise RefusedError(422, "Validation Failed", resource="Label", code="already_exists", field="name")
    return Reply(201, shapes.label(repo, repo.label(**request.body)))


@route("GET", "/issues")
def list_issues(repo, request):
    items = _selected(repo, request)
    for name in filter(None, request.query.get("labels", "").split(",")):
        items = [item for item in items if repo.labels.get(name.casefold()) in item.labels]
    if since := request.query.get("since"):
        items = [item for item in items if item.updated_at >= since]
    if request.query.get("sort") == "updated":
        items = sorted(items, key=lambda item: item.updated_at, reverse=True)
    return _page(repo, request, items, shapes.issue, cursor=True)


@route("POST", "/issues")
def create_issue(repo, request):
    if not request.body["title"]:
        raise invalid("title can't be blank", "missing_field")
    labels = request.body.get("labels", ()) if repo.writable_by(request.user) else ()
    item = repo.add(request.user, request.body["title"], request.body.get("body", ""), labels)
    return Reply(201, shapes.issue(repo, item))


@route("GET", "/issues/comments")
def list_all_comments(repo, request):
    since = request.query.get("since", "")
    found = [
        one for one in repo.comments.values() if one["updated_at"] >= since and repo.listed(one["created_at"])
    ]
    return _page(repo, request, found, shapes.comment)


@route("GET", _ISSUE)
def get_issue(repo, request, number):
    return Reply(200, shapes.issue(repo, repo.item(number)))


def _update(repo, request, item):
    if request.user != item.author and not repo.writable_by(request.user):
        raise RefusedError(403, "Must have push access to repository")
    title, body = request.body.get("title", item.title), request.body.get("body", item.body)
    if title != item.title:
        repo.note(item, request.user, "renamed", rename={"from": item.title, "to": title})
    if body != item.body:
        item.edits = [(repo.now, request.user), *(item.edits or [(item.created_at, item.author)])]
        item.updated_at = repo.now
    if request.body.get("base", item.base) != item.base:
        item.base, item.updated_at = request.body["base"], repo.now
    item.title, item.body = title, body
    repo.set_state(item, request.body.get("state", item.state))
    return item


@route("PATCH", _ISSUE)
def update_issue(repo, request, number):
    return Reply(200, shapes.issue(repo, _update(repo, request, repo.item(number))))


@route("POST", _ISSUE + "/labels", writers=True)
def add_labels(repo, request, number):
    item = repo.item(number)
    for name in request.body["labels"]:
        repo.add_label(item, name, request.user)
    return Reply(200, [shapes.label(repo, label) for label in item.labels])


@route("DELETE", _ISSUE + "/labels/{name}", writers=True)
def remove_label(repo, request, number, name):
    item, label = repo.item(number), repo.labels.get(name.casefold())
    if label not in item.labels:
        raise RefusedError(404, "Label does not exist")
    item.labels.remove(label)
    repo.note(item, request.user, "unlabeled", label={"name": label["name"], "color": label["color"]})
    return Reply(200, [shapes.label(repo, label) for label in item.labels])


@route("GET", _ISSUE + "/events")
def list_events(repo, request, number):
    return _page(repo, request, repo.item(number).events, shapes.event)


@route("GET", _ISSUE + "/comments")
def list_comments(repo, request, number):
    item, since = repo.item(number), request.query.get("since", "")
    own = [
        found for found in repo.comments.values() if found["item"] is item and found["updated_at"] >= since
    ]
    return _page(repo, request, [found for found in own if repo.listed(found["created_at"])], shapes.comment)


@route("POST", _ISSUE + "/comments")
def create_comment(repo, request, number):
    item, made = repo.item(number), next(repo.fake.ids)
    item.updated_at = now = repo.now
    repo.comments[made] = {
        "id": made,
        "item": item,
        "author": request.user,
        "created_at": now,
        "updated_at": now,
        **request.body,
    }
    return Reply(201, shapes.comment(repo, repo.comments[made]))


@route("PATCH", "/issues/comments/{comment_id}")
def update_comment(repo, request, number):
    if not (found := repo.comments.get(int(number))):
        raise not_found()
    if request.user != found["author"] and not repo.writable_by(request.user):
        raise RefusedError(403, "Must have push access to repository")
    found |= {"body": request.body["body"], "updated_at": repo.now}
    return Reply(200, shapes.comment(repo, found))


@route("DELETE", "/issues/comments/{comment_id}", writers=True)
def delete_comment(repo, request, number):
    del repo.comments[int(number)]
    return Reply(204)


def _related(repo, number, other_id=None):
    if not repo.relations:
        raise not_found()
    return repo.item(number), next((item for item in repo.items.values() if item.id == other_id), None)


@route("GET", _ISSUE + "/dependencies/blocked_by")
def list_blockers(repo, request, number):
    return _page(repo, request, _related(repo, number)[0].blockers, shapes.issue)


@route("POST", _ISSUE + "/dependencies/blocked_by", writers=True)
def add_blocker(repo, request, number):
    item, blocker = _related(repo, number, request.body["issue_id"])
    item.blockers.append(blocker)
    return Reply(201, shapes.issue(repo, item))


@route("POST", _ISSUE + "/sub_issues", writers=True)
def add_sub_issue(repo, request, number):
    item, child = _related(repo, number, request.body["sub_issue_id"])
    if child is None:
        raise not_found()
    if child.parent:
        raise invalid("Issue may not contain duplicate sub-issues and Sub issue may only have one parent")
    child.parent = item.number
    return Reply(201, shapes.issue(repo, item))


@route("GET", "/pulls")
def list_pulls(repo, request):
    pulls = [item for item in _selected(repo, request) if item.branch]
    if head := request.query.get("head"):
        pulls = [item for item in pulls if f"{item.fork or repo.owner}:{item.branch}" == head]
    return _page(repo, request, pulls, lambda repo, item: shapes.pull(repo, item, full=False))


@route("POST", "/pulls", writers=True)
def create_pull(repo, request):
    if request.user == ACTIONS and not repo.actions_open_pulls:
        raise RefusedError(403, "GitHub Actions is not permitted to create or approve pull requests.")
    body = request.body
    item = repo.open_pull(
        request.user, body["head"], body["base"], body["title"], body["body"], body["draft"]
    )
    return Reply(201, shapes.pull(repo, item) | {"mergeable": None, "mergeable_state": "unknown"})


@route("GET", _PULL)
def get_pull(repo, request, number):
    return Reply(200, shapes.pull(repo, repo.item(number, pull=True)))


@route("PATCH", _PULL)
def update_pull(repo, request, number):
    return Reply(200, shapes.pull(repo, _update(repo, request, repo.item(number, pull=True))))


@route("PUT", _PULL + "/merge")
def merge_pull(repo, request, number):
    item, method = repo.item(number, pull=True), request.body.get("merge_method", "merge")
    if not repo.writable_by(request.user):
        raise not_found()
    if item.draft:
        raise RefusedError(405, "Pull Request is still a draft")
    if item.closed_at or repo.merged_tree(item) is None:
        raise RefusedError(405, "Pull Request is not mergeable")
    if method not in repo.merge_methods:
        raise RefusedError(405, "Merge commits are not allowed on this repository.")
    if refusal := repo.refusal(item, request.user):
        raise RefusedError(405, refusal)
    if request.body.get("sha", item.head) != item.head:
        raise RefusedError(409, "Head branch was modified. Review and try the merge again.")
    repo.merge(item, method)
    return Reply(
        200, {"sha": item.merge_commit, "merged": True, "message": "Pull Request successfully merged"}
    )


@route("GET", _PULL + "/reviews")
def list_reviews(repo, request, number):
    item = repo.item(number, pull=True)
    listed = [found for found in item.reviews if repo.listed(found["submitted_at"])]
    return _page(repo, request, listed, lambda repo, found: shapes.review(repo, item, found))


@route("POST", _PULL + "/reviews")
def create_review(repo, request, number):
    item, body = repo.item(number, pull=True), request.body
    if request.user == item.author and body["event"] != "COMMENT":
        raise invalid("Can not approve or request changes on your own pull request")
    made = _add_review(repo, item, request, _REVIEWS[body["event"]], body["body"], body.get("comments", ()))
    return Reply(200, shapes.review(repo, item, made))


def _add_review(repo, item, request, state, body, notes):
    commit = request.body.get("commit_id", item.head)
    # A client that names its commit is held to that commit's diff.
    for note in notes if "commit_id" in request.body else ():
        if note["line"] not in repo.diff_lines(item, commit, note["path"]):
            raise invalid("Line could not be resolved")
    made = {"id": next(repo.fake.ids), "author": request.user, "state": state, "body": body}
    notes = [note | {"id": next(repo.fake.ids)} for note in notes]
    item.updated_at = repo.now
    item.reviews.append(made | {"commit_id": commit, "submitted_at": repo.now, "comments": notes})
    return item.reviews[-1]


@route("PUT", _PULL + "/reviews/{review_id}")
def update_review(repo, request, number, review):
    item = repo.item(number, pull=True)
    found = next((found for found in item.reviews if found["id"] == int(review)), None)
    if found is None or found["author"] != request.user:
        raise not_found()
    found["body"] = request.body["body"]
    return Reply(200, shapes.review(repo, item, found))


@route("POST", _PULL + "/comments")
def create_review_comment(repo, request, number):
    """It gets a review of its own, with no body."""
    item = repo.item(number, pull=True)
    made = _add_review(repo, item, request, "COMMENTED", "", [request.body])
    return Reply(201, shapes.review_comment(repo, item, made, made["comments"][0]))


def _review_comment(repo, number):
    for item in repo.items.values():
        for found in item.reviews:
            for note in found["comments"]:
                if note["id"] == int(number):
                    return item, found, note
    raise not_found()


@route("POST", _PULL + "/comments/{comment_id}/replies")
def reply_to_review_comment(repo, request, number, first):
    item, _, note = _review_comment(repo, first)
    if "in_reply_to_id" in note:
        raise invalid("Replies to replies are not supported")
    place = {"path": note["path"], "line": note["line"], "in_reply_to_id": note["id"]}
    made = _add_review(repo, item, request, "COMMENTED", "", [request.body | place])
    return Reply(201, shapes.review_comment(repo, item, made, made["comments"][0]))


def _react(repo, request, number):
    reaction, known = (request.user, request.body["content"]), repo.reactions.setdefault(int(number), set())
    status = 200 if reaction in known else 201
    known.add(reaction)
    return Reply(status, shapes.reaction(repo, *reaction))


@route("POST", "/issues/comments/{comment_id}/reactions")
def react_to_comment(repo, request, number):
    if int(number) not in repo.comments:
        raise not_found()
    return _react(repo, request, number)


@route("POST", "/pulls/comments/{comment_id}/reactions")
def react_to_review_comment(repo, request, number):
    _review_comment(repo, number)
    return _react(repo, request, number)


@route("GET", "/rules/branches/{branch}")
def list_rules(repo, request, branch):
    return _page(repo, request, repo.rules.get(branch, []), lambda repo, rule: rule | {"ruleset_id": 1})


@route("GET", "/rulesets/{ruleset_id}")
def get_ruleset(repo, request, number):
    bypass = "always" if repo.permission(request.user) == "admin" else "never"
    ruleset = {"id": int(number), "name": "Rules", "source": repo.name, "enforcement": "active"}
    return Reply(200, ruleset | {"current_user_can_bypass": bypass})


@route("PATCH", "/pulls/comments/{comment_id}", writers=True)
def update_review_comment(repo, request, number):
    item, found, note = _review_comment(repo, number)
    note["body"] = request.body["body"]
    return Reply(200, shapes.review_comment(repo, item, found, note))


@route("DELETE", "/pulls/comments/{comment_id}", writers=True)
def delete_review_comment(repo, request, number):
    _, found, note = _review_comment(repo, number)
    found["comments"].remove(note)
    return Reply(204)


@route("GET", _PULL + "/comments")
def list_review_comments(repo, request, number):
    item = repo.item(number, pull=True)
    notes = [(found, note) for found in item.reviews for note in found["comments"]]
    return _page(repo, request, notes, lambda repo, pair: shapes.review_comment(repo, item, *pair))


@route("POST", "/statuses/{sha}", writers=True)
def create_status(repo, request, sha):
    if repo.git("cat-file", "-e", sha, check=False) is None:
        raise invalid(f"No commit found for SHA: {sha}")
    if any(ord(letter) > 0xFFFF for letter in request.body.get("description", "")):
        raise invalid("description doesn't accept 4-byte Unicode")
    made = request.body | {"id": next(repo.fake.ids), "created_at": repo.now, "updated_at": repo.now}
    repo.statuses.setdefault(sha, {})[made["context"]] = made
    return Reply(201, shapes.status(repo, made))


@route("GET", "/commits/{ref}/status")
def combined_status(repo, request, sha):
    statuses = list(repo.statuses.get(sha, {}).values())
    states = {found["state"] for found in statuses}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    whole = {"state": state, "sha": sha, "total_count": len(statuses), "repository": shapes.repository(repo)}
    whole |= dict.fromkeys(["url", "commit_url"], shapes.api(repo))
    return _page(repo, request, statuses, shapes.status, lambda page: whole | {"statuses": page})


@route("GET", "/commits/{ref}/check-runs")
def list_check_runs(repo, request, sha):
    runs = list(repo.check_runs.get(sha, {}).values())
    return _page(
        repo, request, runs, shapes.check_run, lambda page: {"total_count": len(runs), "check_runs": page}
    )


@route("GET", "/actions/permissions/workflow")
def workflow_permissions(repo, request):
    if repo.permission(request.user) != "admin":
        raise RefusedError(403, "Must have admin rights to Repository.")
    return Reply(
        200,
        {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": repo.actions_open_pulls},
    )


@route("GET", "/actions/secrets", writers=True)
def list_secrets(repo, request):
    listed = [{"name": name, "created_at": repo.now, "updated_at": repo.now} for name in repo.secrets]
    return Reply(200, {"total_count": len(listed), "secrets": listed})


@route("GET", "/actions/workflows")
def list_workflows(repo, request):
    paths = list(repo.workflows())
    return _page(
        repo, request, paths, shapes.workflow, lambda page: {"total_count": len(paths), "workflows": page}
    )


@route("GET", "/actions/workflows/{workflow_id}")
def get_workflow(repo, request, file):
    if (path := f".github/workflows/{file}") not in repo.workflows():
        raise not_found()
    return Reply(200, shapes.workflow(repo, path))


@route("GET", "/actions/runs")
def list_workflow_runs(repo, request):
    runs = repo.workflow_runs.get(request.query["head_sha"], [])
    return _page(
        repo,
        request,
        runs,
        shapes.workflow_run,
        lambda page: {"total_count": len(runs), "workflow_runs": page},
    )


@route("GET", "/actions/runs/{run_id}/jobs")
def list_jobs(repo, request, suite):
    jobs = [run for runs in repo.check_runs.values() for run in runs.values() if run["suite"] == int(suite)]
    return _page(repo, request, jobs, shapes.job, lambda page: {"total_count": len(jobs), "jobs": page})


@route("GET", "/actions/jobs/{job_id}/logs")
def job_log(repo, request, job):
    runs = [run for runs in repo.check_runs.values() for run in runs.values() if run["id"] == int(job)]
    if not runs or not runs[0]["log"]:
        raise not_found()
    stamp = runs[0]["started_at"].replace("Z", ".0000000Z")
    repo.fake.downloads[job] = "".join(f"{stamp} {line}" for line in runs[0]["log"].splitlines(keepends=True))
    return Reply(302, headers={"Location": f"{repo.fake.url}/downloads/{job}"})
