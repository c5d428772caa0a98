"""git's smart HTTP. It calls the two services itself, since `git http-backend` would triple the processes."""

import gzip
import subprocess
from functools import cache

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
    service = request.query.get("service") if below == "/info/refs" else below.lstrip("/")
    if service not in ("git-upload-pack", "git-receive-pack"):
        return Reply(404, b"Not found.")
    protocol = request.headers.get("git-protocol", "")
    if request.method == "POST":
        zipped = request.headers.get("content-encoding") == "gzip"
        body = _serve(
            service, repo.folder, protocol, gzip.decompress(request.content) if zipped else request.content
        )
    elif protocol == "version=2" and not pushing:
        body = _capabilities(repo.folder, (repo.folder / "config").read_bytes())
    else:
        title = f"# service={service}\n"
        body = f"{len(title) + 4:04x}{title}0000".encode() + _serve(service, repo.folder, protocol, None)
    if request.write:
        with repo.fake.lock:
            repo.after_push()
    kind = "result" if request.method == "POST" else "advertisement"
    return Reply(200, body, {"Content-Type": f"application/x-{service}-{kind}"})


@cache
def _capabilities(folder, config):
    """They name no refs, so they change only with the repository's `config`."""
    return _serve("git-upload-pack", folder, "version=2", None)


def _serve(service, folder, protocol, content):
    """Without `content`, the service's opening words."""
    flags = ["--stateless-rpc", *["--advertise-refs"] * (content is None)]
    argv, env = ["git", service.removeprefix("git-"), *flags, folder], GIT_ENV | {"GIT_PROTOCOL": protocol}
    return subprocess.run(argv, env=env, input=content or b"", capture_output=True).stdout
