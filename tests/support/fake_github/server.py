"""The fake's front door: tokens, hooks and faults, rate limits, ETags and the log."""

import base64
import hashlib
import json
import re
import secrets
import socket
import threading
import traceback
from contextlib import suppress
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from miyabi_process import Clock
from support.fake_github import rest, shapes, smart_http
from support.fake_github.messages import After, RefusedError, Reply, Request, not_found
from support.fake_github.state import ACTIONS, Repository

_GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)")
_REPOSITORY = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)")


class FakeGitHub:
    """Use as a context manager, which fails on leaving if the fake crashed or, with `validate`, if any request
    or reply broke GitHub's published descriptions.

    requests    every `Request` so far, git's included; `api_requests` and `writes` are parts of it
    hook        called with each `Request` before it takes effect, in the server's thread. It returns None to
                let it pass, REFUSE to hang up without effect, DROP to hang up after the effect, a `Reply` to
                send in its place, or `After(reply)`. `request.write` is true of git pushes too.
    fail(...)   the same for the next few requests that match
    lag         seconds for which new issues, pull requests and comments are missing from lists
    remaining   each login's requests left this hour; a 304 costs none

    A backstage token is for a test's own doings: it is not logged, hooked, failed or counted.
    """

    def __init__(self, folder, clock=None, *, validate=False, tls=None):
        self.folder, self.clock = folder, clock or Clock()
        self.lock, self.ids = threading.RLock(), count(1000)
        self.tokens, self.repositories, self.downloads, self.remaining = {}, {}, {}, {}
        self.requests, self.problems, self._faults, self._logins = [], [], [], {}
        self.hook, self.lag, self.reset_at = None, 0, 0
        self._validation = None
        if validate:
            from support.fake_github import validation

            validation.load()
            self._validation = validation
        self._server = _Server(self, tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        self.token(ACTIONS)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._server.stop()
        assert not self.problems, "\n".join(self.problems)

    def token(self, login, *, backstage=False):
        """The user's token, making the user if need be. A login that ends in `[bot]` is an app's."""
        if login not in self.tokens:
            self.tokens[login] = [f"ghp_{secrets.token_hex(18)}" for _ in range(2)]
            self._logins |= {token: (login, bool(index)) for index, token in enumerate(self.tokens[login])}
        return self.tokens[login][backstage]

    def create_repository(self, owner, name, private=False):
        self.repositories[f"{owner}/{name}".casefold()] = repo = Repository(self, owner, name, private)
        return repo

    def rename(self, repo, owner, name):
        """The old name stays, as a redirect."""
        repo.owner, repo.name = owner, name
        self.repositories[f"{owner}/{name}".casefold()] = repo

    def fail(self, pattern, outcome, *, times=1):
        """`outcome` is a status or what a hook returns; `pattern` is searched for in "METHOD /path"."""
        reply = Reply(outcome, {"message": "Injected fault"}) if isinstance(outcome, int) else outcome
        self._faults += [(pattern, reply)] * times

    @property
    def api_requests(self):
        return [request for request in self.requests if not request.git]

    @property
    def writes(self):
        return [request for request in self.requests if request.write]

    def serve(self, request):
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = base64.b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else secret
        request.user, request.backstage = self._logins.get(token, (None, False))
        outcome = None if request.backstage else self._interfere(request)
        if isinstance(outcome, Reply):
            reply = outcome
        elif match := _GIT.fullmatch(request.path):
            reply = smart_http.answer(self.repositories.get(match[1].casefold()), request, match[2])
        else:
            with self.lock:
                reply = self._api(request)
        reply = outcome.reply if isinstance(outcome, After) else reply
        request.status = reply.status
        return reply

    def _interfere(self, request):
        with self.lock:
            self.requests.append(request)
            for index, (pattern, _) in enumerate(self._faults):
                if re.search(pattern, str(request)):
                    return self._faults.pop(index)[1]
        return self.hook and self.hook(request)

    def _api(self, request):
        if request.path.startswith("/downloads/"):
            content = self.downloads[request.path.rpartition("/")[2]]
            return Reply(200, content if isinstance(content, bytes) else content.encode())
        if request.path.startswith("/user-attachments/assets/"):
            name = request.path.rpartition("/")[2]
            found = name in self.downloads and request.user and not request.user.endswith("[bot]")
            return Reply(302, headers={"Location": f"{self.url}/downloads/{name}"}) if found else Reply(404)
        if request.user is None:
            return RefusedError(401, "Bad credentials").reply
        if (now := int(self.clock.now().timestamp())) >= self.reset_at:
            self.remaining, self.reset_at = self.remaining if not self.reset_at else {}, now + 3600
        left = self.remaining.setdefault(request.user, 1000 if request.user == ACTIONS else 5000)
        if left <= 0 and not request.backstage:
            reply = RefusedError(403, f"API rate limit exceeded for {request.user}.").reply
        else:
            reply = self._answer(request)
            self.remaining[request.user] -= reply.status != 304 and not request.backstage
        reply.headers["X-RateLimit-Remaining"] = str(self.remaining[request.user])
        reply.headers["X-RateLimit-Reset"] = str(self.reset_at)
        return reply

    def _answer(self, request):
        try:
            template, reply = self._route(request)
        except RefusedError as refused:
            return refused.reply
        if self._validation:
            self.problems += self._validation.problems(template, request, reply)
        if request.method != "GET" or reply.status != 200:
            return reply
        content = json.dumps(reply.body).encode()
        etag = f'W/"{hashlib.sha256(content).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(304, headers={"ETag": etag})
        return Reply(200, content, {**reply.headers, "ETag": etag, "Content-Type": "application/json"})

    def _route(self, request):
        if str(request) == "POST /graphql":
            from support.fake_github import graph

            return "/graphql", graph.answer(self, request)
        if str(request) == "POST /markdown":
            name = request.body["text"].rstrip(")").rpartition("/")[2]
            image = f'<img src="{self.url}/downloads/{name}?jwt=signed" alt="">' * (name in self.downloads)
            return "/markdown", Reply(200, f"<p>{image}</p>".encode())
        if request.path.startswith("/user") and request.user.endswith("[bot]"):
            raise RefusedError(403, "Resource not accessible by integration")
        if str(request) == "GET /user":
            return "/user", Reply(200, shapes.profile(self, request.user))
        if match := re.fullmatch(r"POST /(?:user|orgs/([^/]+))/repos", str(request)):
            return "/orgs/{org}/repos" if match[1] else "/user/repos", self._create(request, match[1])
        match = _REPOSITORY.fullmatch(request.path)
        known = self.repositories | {str(repo.id): repo for repo in self.repositories.values()}
        repo = match and known.get(match[2] or match[1].casefold())
        if not repo or repo.permission(request.user) == "none":
            raise not_found()
        if match[1] and match[1].casefold() != f"{repo.owner}/{repo.name}".casefold():
            moved = RefusedError(301 if request.method == "GET" else 307, "Moved Permanently")
            query = f"?{urlencode(request.query)}" if request.query else ""
            moved.reply.headers["Location"] = f"{self.api_url}/repositories/{repo.id}{match[3]}{query}"
            raise moved
        return rest.answer(repo, request, match[3])

    def _create(self, request, organisation):
        """Any name that is no user's is an organisation in which everyone may create repositories."""
        owner, name = organisation or request.user, request.body["name"]
        if organisation in self.tokens:
            raise not_found()
        if f"{owner}/{name}".casefold() in self.repositories:
            raise RefusedError(
                422,
                "Repository creation failed.",
                code="custom",
                message="name already exists on this account",
            )
        repo = self.create_repository(owner, name, request.body.get("private", False))
        repo.permissions[request.user] = "admin"
        return Reply(201, shapes.repository(repo, request.user))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, fake, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.fake, self.connections = fake, set()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self):
        """Without the lookup of the host's name, which can take seconds."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):  # Tests kill clients in mid-request.
            super().handle()
        self.server.connections.discard(self.connection)

    def _serve(self):
        fake, request = self.server.fake, self._request()
        try:
            reply = fake.serve(request)
        except Exception:
            fake.problems.append(f"{request} crashed the fake:\n{traceback.format_exc()}")
            reply = Reply(500)
        if not reply.status:
            self.close_connection = True
            return
        is_json = reply.body is not None and not isinstance(reply.body, bytes)
        content = json.dumps(reply.body).encode() if is_json else reply.body or b""
        headers = {
            "Content-Type": "application/json" if is_json else "text/plain",
            "Content-Length": str(len(content)),
            "Date": format_datetime(fake.clock.now(), usegmt=True),
            "X-GitHub-Request-Id": f"FAKE:{len(fake.requests)}",
        }
        self.send_response_only(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _request(self):
        url, content = urlsplit(self.path), self._content()
        path = re.sub(r"^/api(/v3|(?=/graphql$))", "", url.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, path, dict(parse_qsl(url.query)), headers, content)
        request.git = bool(_GIT.fullmatch(path))
        if request.git:
            # Before a large push git sends an empty one, to try its credentials.
            request.write = path.endswith("/git-receive-pack") and content != b"0000"
        else:
            request.body = json.loads(content) if content else None
            changes = self.command != "GET" and path != "/markdown"
            request.write = request.body["query"].startswith("mutation") if path == "/graphql" else changes
        return request

    def _content(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            size = int(self.headers.get("Content-Length", 0))
            if len(content := self.rfile.read(size)) < size:
                raise ConnectionResetError
            return content
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)
