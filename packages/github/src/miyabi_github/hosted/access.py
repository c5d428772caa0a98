"""What a token may do, learnt by asking. Each write is one that the server must reject, so nothing is made."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from miyabi_github.hosted import github_checks, graphql
from miyabi_github.hosted.rest import Rest
from miyabi_github.hosted.wire import Json

ALLOW_ACTIONS = (
    'Turn on "Allow GitHub Actions to create and approve pull requests" in the repository\'s settings, '
    "under Actions."
)


class Gap(NamedTuple):
    """Something that the token cannot do. Work goes on without what is not `essential`."""

    message: str
    fix: str
    essential: bool = True


class GitHubAccess:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    def ci_gaps(self, commit: str) -> Iterator[Gap]:
        rest = self._rest
        if rest.readable(f"/commits/{commit}/status", key="statuses") is None:
            yield Gap("The token may not read commit statuses", _grant("Commit statuses: read and write"))
        has_runs = rest.readable(f"/commits/{commit}/check-runs", key="check_runs") is not None
        has_jobs = github_checks.workflow_runs(rest, commit) is not None
        other = "use a classic token with the `repo` scope, or an app's with Checks: read"
        if not (has_runs or has_jobs):
            message = "The token may read neither check runs nor Actions, so CI would stay pending"
            yield Gap(message, f"Give the token the permission Actions: read, or {other}.")
        elif not has_runs:
            message = "The token may not read check runs, so it sees no CI but Actions and commit statuses"
            yield Gap(message, f"If another app checks your commits, {other}.", essential=False)
        elif not has_jobs:
            message = "The token may not read workflow runs or their logs, so CI never counts as finished"
            yield Gap(message, _grant("Actions: read"), essential=False)

    def write_gaps(self) -> Iterator[Gap]:
        rest, status = self._rest, {"state": "pending", "context": "miyabi/doctor"}
        yield from _refused(
            rest, "open pull requests", "/pulls", _empty(rest), _grant("Pull requests: read and write")
        )
        yield from _refused(
            rest, "write to issues", "/issues", {"title": ""}, _grant("Issues: read and write")
        )
        fix = _grant("Commit statuses: read and write")
        yield from _refused(rest, "set commit statuses", f"/statuses/{'0' * 40}", status, fix)

    def required_approvals(self, branch: str) -> int:
        rulesets = self._rest.readable(f"/rules/branches/{quote(branch, safe='')}", optional=True) or ()
        counts = [
            (rule.get("parameters") or {}).get("required_approving_review_count", 0) for rule in rulesets
        ]
        return max([graphql.required_approvals(self._rest, branch), *counts])

    def workflow_gaps(self, files: Sequence[str], secret: str) -> Iterator[Gap]:
        """Whether the workflows are on, and could open pull requests. Only an admin's token is told the latter."""
        http, path = self._rest.http, f"{self._rest.path}/actions"
        for file in files:
            found = http.get(f"{path}/workflows/{file}")
            if found.ok and (state := found.json["state"]) != "active":
                message = f"The workflow {file} is switched off ({state})"
                yield Gap(message, f"Run `gh workflow enable {file}`.", essential=False)
        setting = http.get(f"{path}/permissions/workflow")
        if not setting.ok or setting.json["can_approve_pull_request_reviews"]:
            return
        places = ("secrets", "organization-secrets")
        lists = [self._rest.readable(f"/actions/{place}", key="secrets", optional=True) for place in places]
        if lists[0] is not None and secret not in (raw["name"] for found in lists for raw in found or ()):
            message = f"Actions may not open pull requests here, and there is no secret {secret}"
            yield Gap(message, f"{ALLOW_ACTIONS} Or add that secret.", essential=False)


class GiteaAccess:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    def ci_gaps(self, commit: str) -> Iterator[Gap]:
        if self._rest.readable(f"/commits/{commit}/status", key="statuses") is None:
            yield Gap("The token may not read commit statuses", _scope("repository"))

    def write_gaps(self) -> Iterator[Gap]:
        rest = self._rest
        yield from _refused(rest, "open pull requests", "/pulls", _empty(rest), _scope("repository"))
        yield from _refused(rest, "write to issues", "/issues", {"title": ""}, _scope("issue"))

    def required_approvals(self, branch: str) -> int:
        reply = self._rest.http.get(f"{self._rest.path}/branches/{quote(branch)}")
        return int(reply.json["required_approvals"]) if reply.ok else 0


def _empty(rest: Rest) -> Json:
    branch = rest.repository().default_branch
    return {"head": branch, "base": branch, "title": "miyabi doctor", "body": "", "draft": False}


def _refused(rest: Rest, action: str, path: str, request: Json, fix: str) -> Iterator[Gap]:
    """A server asks who may write before it looks at what is written, so 422 means yes."""
    reply = rest.http.write("POST", rest.path + path, request)
    if reply is None or reply.status not in (403, 404, 410):
        return
    if reply.says("Actions is not permitted"):
        fix = ALLOW_ACTIONS
    elif reply.status != 403 or reply.says("archived"):
        fix = f"See that the repository is not archived and has issues and pull requests turned on. {fix}"
    yield Gap(f"The token may not {action} ({reply.complaint[0] or reply.status})", fix)


def _grant(permission: str) -> str:
    return f"Give the token the permission {permission}; a classic token needs the `repo` scope."


def _scope(name: str) -> str:
    return f"Use a token with the scope write:{name}."
