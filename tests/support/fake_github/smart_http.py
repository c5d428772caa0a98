"""git's smart HTTP, by way of `git http-backend`."""

import subprocess
from urllib.parse import urlencode

from support.fake_github.messages import Reply
from support.fake_github.state import GIT_ENV


def answer(repo, request, below):
    pushing = "git-receive-pack" in (below.lstrip("/"), request.query.get("service"))
    anonymous_read = repo and not (pushing or repo.private or "authorization" in request.headers)
    if request.user is None and not anonymous_read:
        return Reply(401, b"Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    if repo is None or repo.permission(request.user) == "none":
        return Reply(404, b"Repository not found.")
    if pushing and not repo.writable_by(request.user):
        return Reply(403, f"Permission to {repo.owner}/{repo.name}.git denied to {request.user}.".encode())
    env = GIT_ENV | {
        "GIT_PROJECT_ROOT": str(repo.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": below,
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": request.user or "",
        "CONTENT_LENGTH": str(len(request.content)),
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
    }
    output = subprocess.run(
        ["git", "http-backend"], env=env, input=request.content, capture_output=True
    ).stdout
    if request.write:
        with repo.fake.lock:
            repo.after_push()
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), body, headers)
