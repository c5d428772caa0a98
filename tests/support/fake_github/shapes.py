"""The fake's state as GitHub's JSON, with every field that the published description requires."""

import zlib

_USER_URLS = (
    "avatar events followers following gists organizations received_events repos starred subscriptions"
)
_REPOSITORY_URLS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn
    tags teams trees
"""
_REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers
    watchers_count
"""
_REPOSITORY_FLAGS = "archived disabled fork has_discussions has_downloads has_pages has_projects has_wiki"
_LONG_AGO = "2020-01-01T00:00:00Z"


def _node(number, url, links="", nulls=""):
    return {
        "id": number,
        "node_id": f"N_{number}",
        "url": url,
        **{f"{name}_url": f"{url}/{name}" for name in links.split()},
        **dict.fromkeys(nulls.split()),
    }


def _links(url, names):
    return {name: {"href": url} for name in names.split()}


def api(repo):
    return f"{repo.fake.api_url}/repos/{repo.owner}/{repo.name}"


def web(repo, item=None):
    below = f"/{'pull' if item.branch else 'issues'}/{item.number}" if item else ""
    return f"{repo.fake.url}/{repo.owner}/{repo.name}{below}"


def user(fake, login):
    node = _node(
        zlib.crc32(login.encode()), f"{fake.api_url}/users/{login}", _USER_URLS + " html", "gravatar_id"
    )
    return node | {"login": login, "type": "Bot" if login.endswith("[bot]") else "User", "site_admin": False}


def profile(fake, login):
    return {
        **user(fake, login),
        **dict.fromkeys(["bio", "blog", "company", "email", "hireable", "location", "name"]),
        **dict.fromkeys(["followers", "following", "public_gists", "public_repos"], 0),
        **dict.fromkeys(["created_at", "updated_at"], _LONG_AGO),
    }


def repository(repo, viewer=None):
    shape = {
        **_node(repo.id, api(repo), _REPOSITORY_URLS, "description homepage language license mirror_url"),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], _LONG_AGO),
        "name": repo.name,
        "full_name": f"{repo.owner}/{repo.name}",
        "owner": user(repo.fake, repo.owner),
        "private": repo.private,
        "html_url": web(repo),
        "clone_url": f"{web(repo)}.git",
        "default_branch": repo.default_branch,
        "has_issues": True,
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
    }
    if viewer:
        # An app's token is told that it may do nothing, whatever it may do.
        level = "none" if viewer.endswith("[bot]") else repo.permission(viewer)
        shape["permissions"] = {
            "admin": level == "admin",
            "push": level in ("admin", "write"),
            "pull": level != "none",
        }
    return shape


def label(repo, found):
    return (
        _node(found["id"], f"{api(repo)}/labels/{found['id']}", nulls="archived_at archived_by")
        | found
        | {"default": False}
    )


def _item(repo, item, kind, links):
    return {
        **_node(item.id, f"{api(repo)}/{kind}/{item.number}", links, "assignee milestone"),
        **{
            key: getattr(item, key)
            for key in ("number", "title", "state", "created_at", "updated_at", "closed_at")
        },
        "body": item.body or None,
        "html_url": web(repo, item),
        "user": user(repo.fake, item.author),
        "labels": [label(repo, found) for found in item.labels],
        "locked": False,
        "comments": 0,
        "author_association": "NONE",
    }


def issue(repo, item):
    shape = _item(repo, item, "issues", "comments events labels") | {"repository_url": api(repo)}
    if item.branch:
        shape["pull_request"] = dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], web(repo, item))
    return shape


def pull(repo, item, full=True):
    """Lists do not say whether a pull request can be merged."""

    def end(owner, ref, sha):
        home = repository(repo) | ({"id": -repo.id, "fork": True} if owner != repo.owner else {})
        return {
            "label": f"{owner}:{ref}",
            "ref": ref,
            "sha": sha,
            "user": user(repo.fake, owner),
            "repo": home,
        }

    links = "comments commits diff issue patch review_comment review_comments statuses"
    shape = _item(repo, item, "pulls", links) | {
        "_links": _links(
            web(repo, item), "comments commits html issue review_comment review_comments self statuses"
        ),
        "head": end(item.fork or repo.owner, item.branch, item.head),
        "base": end(repo.owner, item.base, repo.tips.get(item.base, "")),
        "draft": item.draft,
        "auto_merge": None,
        "merged_at": item.merge_commit and item.closed_at,
        "merge_commit_sha": item.merge_commit or "f" * 40,
    }
    if full:
        mergeable = None if item.closed_at else repo.merged_tree(item) is not None
        shape |= dict.fromkeys(["additions", "changed_files", "commits", "deletions", "review_comments"], 0)
        shape |= {
            "mergeable": mergeable,
            "mergeable_state": "clean" if mergeable else "dirty",
            "merged_by": None,
        }
        shape |= {"merged": bool(item.merge_commit), "maintainer_can_modify": False}
    return shape


def comment(repo, found):
    return {
        **_node(found["id"], f"{api(repo)}/issues/comments/{found['id']}", "html"),
        "issue_url": f"{api(repo)}/issues/{found['item'].number}",
        **{key: found[key] for key in ("body", "created_at", "updated_at")},
        "user": user(repo.fake, found["author"]),
    }


def event(repo, found):
    node = _node(
        found["id"],
        f"{api(repo)}/issues/events/{found['id']}",
        nulls="commit_id commit_url performed_via_github_app",
    )
    return node | found | {"actor": user(repo.fake, found["actor"])}


def _reviewed(repo, item, found, number):
    return {
        **_node(number, web(repo, item), "html pull_request"),
        "_links": _links(web(repo, item), "html pull_request self"),
        "user": user(repo.fake, found["author"]),
        "commit_id": found["commit_id"],
        "author_association": "NONE",
    }


def review(repo, item, found):
    return _reviewed(repo, item, found, found["id"]) | {"state": found["state"], "body": found["body"]}


def review_comment(repo, item, found, note):
    return {
        **_reviewed(repo, item, found, note["id"]),
        **{key: value for key, value in note.items() if key != "resolved"},
        **dict.fromkeys(["created_at", "updated_at"], found["submitted_at"]),
        "pull_request_review_id": found["id"],
        "original_commit_id": found["commit_id"],
        "diff_hunk": "",
    }


def status(repo, found):
    return (
        _node(found["id"], f"{api(repo)}/statuses", nulls="avatar_url creator description target_url") | found
    )


def check_run(repo, run):
    app = {
        **_node(15368, repo.fake.url, "external html", "description"),
        **dict.fromkeys(["created_at", "updated_at"], _LONG_AGO),
        "slug": "github-actions",
        "name": "GitHub Actions",
        "permissions": {},
        "events": [],
        "owner": user(repo.fake, "github"),
    }
    url = f"{api(repo)}/check-runs/{run['id']}"
    return {
        **_node(run["id"], url, "html details", "external_id"),
        "check_suite": {"id": run["suite"]},
        **{key: run[key] for key in ("name", "head_sha", "conclusion", "started_at")},
        "status": "completed" if run["conclusion"] else "in_progress",
        "completed_at": run["conclusion"] and run["started_at"],
        "output": {
            "title": run["title"],
            "summary": None,
            "text": None,
            "annotations_count": 0,
            "annotations_url": url,
        },
        "app": app,
        "pull_requests": [],
    }


def workflow(repo, path):
    return {
        **_node(zlib.crc32(path.encode()), f"{api(repo)}/actions/workflows", "html badge"),
        **dict.fromkeys(["created_at", "updated_at"], _LONG_AGO),
        "name": path,
        "path": path,
        "state": repo.workflows()[path],
    }


def workflow_run(repo, run):
    links = "html jobs logs check_suite cancel rerun artifacts workflow"
    return {
        **_node(run["id"], f"{api(repo)}/actions/runs/{run['id']}", links, "head_branch head_commit"),
        **run,
        **dict.fromkeys(["repository", "head_repository"], repository(repo)),
        "status": "completed" if run["conclusion"] else "queued",
        "check_suite_id": run["id"],
        "workflow_id": zlib.crc32(run["name"].encode()),
        "run_number": 1,
        "display_title": run["name"],
        "path": f".github/workflows/{run['name']}.yml",
        "updated_at": run["created_at"],
        "pull_requests": [],
    }


def job(repo, run):
    nulls = "workflow_name head_branch runner_id runner_name runner_group_id runner_group_name"
    shared = ("name", "head_sha", "status", "conclusion", "started_at", "completed_at")
    return {
        **_node(run["id"], f"{api(repo)}/actions/jobs/{run['id']}", "html run check_run", nulls),
        **{key: value for key, value in check_run(repo, run).items() if key in shared},
        "run_id": run["suite"],
        "labels": [],
        "created_at": run["started_at"],
    }


def reaction(repo, login, content):
    made = next(repo.fake.ids)
    return {
        "id": made,
        "node_id": f"N_{made}",
        "user": user(repo.fake, login),
        "content": content,
        "created_at": repo.now,
    }
