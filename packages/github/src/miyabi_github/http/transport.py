"""Requests to one API. Reads are conditional and retried; a write is paced, and never repeated blindly."""

import base64
import json
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

import httpx

from miyabi_contract import Code, Event, HttpContext, MiyabiError, Planned, Sink, Writes, decoded, ignore, iso
from miyabi_github.addresses import site_of
from miyabi_github.http import routes
from miyabi_github.http.cache import Cache, Entry
from miyabi_github.http.pacing import Pacer
from miyabi_github.http.replies import Reply, is_primary_limit, limit_wait
from miyabi_process import Cancel, Clock

_BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
_FIRST_CONTACT_TRIES = 4
_LIMIT_WAITS = 5
_REDIRECTS = 5
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "miyabi",
    "X-GitHub-Api-Version": "2022-11-28",
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class Transport:
    """Safe to share between threads. A reply under 500 is returned whatever its status, for the caller to read.

    `env` supplies proxies and certificates. `cache` is a file that keeps ETags between runs. A rate limit
    that would take more than `max_wait` seconds to wait out is `RATE_LIMITED`. `paced` keeps writes
    within GitHub's limits, which Gitea has no need of.
    """

    def __init__(
        self,
        api_url: str,
        token: str,
        *,
        env: Mapping[str, str] | None = None,
        cache: Path | None = None,
        clock: Clock | None = None,
        cancel: Cancel | None = None,
        emit: Sink = ignore,
        writes: Writes | None = None,
        max_wait: float = 60,
        paced: bool = True,
    ) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise MiyabiError(
                Code.AUTH_INVALID_TOKEN, "The token is empty, or holds a space or an odd character"
            )
        self.api_url = api_url.rstrip("/")
        self._origin = _origin(self.api_url)
        self.site = site_of(self.api_url)
        self.clock, self.cancel, self.writes = clock or Clock(), cancel or Cancel(), writes or Writes()
        self.emit, self._token, self._env, self._max_wait = emit, token, env or {}, max_wait
        self._cache = Cache(cache, read_only=self.writes.dry_run)
        self._clients: dict[tuple[str, bytes], httpx.Client] = {}
        self._lock = threading.Lock()
        self._pacer = Pacer() if paced else None
        self._quiet_until = 0.0
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._cache.close()
        while self._clients:
            self._clients.popitem()[1].close()

    def get(self, path: str, params: Mapping[str, Any] | None = None, *, fresh: bool = False) -> Reply:
        """`path` is below the API, or a whole URL of the same host."""
        url = self._url(path, params)
        entry = None if fresh else self._cache.get(url)
        reply = self._read("GET", url, None, {"If-None-Match": entry.etag} if entry else {})
        if entry and reply.status == 304:
            return replace(
                reply,
                status=200,
                headers={"link": entry.link, **reply.headers},
                content=entry.content,
                cached=True,
            )
        if reply.status == 200 and "etag" in reply.headers:
            self._cache.put(url, Entry(reply.headers["etag"], reply.headers.get("link", ""), reply.content))
        return reply

    def query(self, path: str, body: Any) -> Reply:
        """A POST that changes nothing, so it is retried like any read and goes out in a dry run."""
        return self._read("POST", self._url(path), body, {})

    def write(
        self, method: str, path: str, body: Any = None, *, landed: Callable[[], Any] | None = None
    ) -> Reply | None:
        """None in a dry run.

        A secondary rate limit can strike after the write took effect. So before a write that creates
        something is sent again, `landed` looks for it, and what it finds stands for the reply.
        """
        url = self._url(path)
        shown = self._shown(url)
        if not self.writes.allow(Planned(kind="request", method=method, path=shown, body=body)):
            return None
        waits: list[float] = []
        while True:
            self._pace(creates=method == "POST")
            try:
                reply = self._follow(method, url, body, {})
            except _NEVER_SENT as error:
                raise self._unreachable(method, url, error) from error
            except httpx.RequestError as error:
                message = f"{method} {shown} got no answer and may have taken effect ({_cause(error)})"
                raise MiyabiError(
                    Code.OUTCOME_UNKNOWN, message, http=HttpContext(method=method, path=shown)
                ) from error
            if reply.status >= 500:
                message = f"{method} {shown} was answered with {reply.status} and may have taken effect"
                raise reply.error(Code.OUTCOME_UNKNOWN, message)
            if not self._wait_out(reply, waits):
                return reply
            if landed and not is_primary_limit(reply) and (found := landed()):
                return replace(reply, status=201, content=json.dumps(found).encode())

    def tail(self, path: str, size: int) -> str | None:
        """The end of a download that the API redirects to, which gets no token. None if it is gone."""
        reply = self._read("GET", self._url(path), None, {}, follow=False)
        if "location" not in reply.headers:
            return None
        kept = b""
        try:
            url = httpx.URL(reply.headers["location"])
            with self._client(url).stream("GET", url) as response:
                for chunk in response.iter_bytes():
                    self.cancel.check()
                    kept = (kept + chunk)[-size:]
        except (httpx.HTTPError, httpx.InvalidURL):
            return None
        return decoded(kept) if response.is_success else None

    def download(self, address: str, limit: int, *, with_token: bool = False) -> bytes | None:
        """None if it cannot be had or is over `limit` bytes. The token goes to the server's own site alone."""
        with suppress(httpx.HTTPError, httpx.InvalidURL):
            url = httpx.URL(address)
            for _ in range(_REDIRECTS):
                with_token = with_token and _origin(str(url)) == _origin(self.site)
                headers = {"Authorization": f"Bearer {self._token}"} if with_token else {}
                with self._client(url).stream("GET", url, headers=headers) as response:
                    if response.has_redirect_location:
                        url = url.join(response.headers["location"])
                        continue
                    content = bytearray()
                    for chunk in response.iter_bytes():
                        self.cancel.check()
                        content += chunk
                        if len(content) > limit:
                            return None
                    return bytes(content) if response.is_success else None
        return None

    def recall(self, name: str) -> Any:
        """What `remember` kept, if the cache still has it."""
        entry = self._cache.get(f"{name} at {self.api_url}")
        return json.loads(entry.content) if entry else None

    def remember(self, name: str, value: Any) -> None:
        self._cache.put(f"{name} at {self.api_url}", Entry("", "", json.dumps(value).encode()))

    def git_settings(self) -> dict[str, str]:
        """Settings that give git the token, for this server alone."""
        secret = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        settings = {
            f"http.{self.site}/.extraHeader": f"Authorization: Basic {secret}",
            # git would carry the header to wherever a redirect points.
            f"http.{self.site}/.followRedirects": "false",
            # A refused token must not make git try, and then erase, the user's own stored login.
            f"credential.{self.site}.helper": "",
        }
        if file := routes.ca_file(self._env):
            settings[f"http.{self.site}/.sslCAInfo"] = file
        return settings

    def _read(
        self, method: str, url: str, body: Any, headers: Mapping[str, str], *, follow: bool = True
    ) -> Reply:
        pauses, waits = list(_BACKOFF_SECONDS), list[float]()
        while True:
            try:
                reply = (self._follow if follow else self._send)(method, url, body, headers)
            except httpx.RequestError as error:
                failure = self._unreachable(method, url, error)
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    failure.suggestion = "If the server uses a private authority, point SSL_CERT_FILE at it."
                    raise failure from error
            else:
                if self._wait_out(reply, waits):
                    continue
                if reply.status < 500:
                    return reply
                failure = reply.error(
                    Code.NETWORK_ERROR, suggestion="The server is in trouble; try again later."
                )
            # A server that has never answered is more likely out of reach than in brief trouble.
            tries = len(_BACKOFF_SECONDS) - len(pauses) + 1
            if not pauses or (not self._has_answered and tries == _FIRST_CONTACT_TRIES):
                raise failure
            self._sleep(pauses.pop(0), failure.message)

    def _follow(self, method: str, url: str, body: Any, headers: Mapping[str, str]) -> Reply:
        """Redirects keep their method: as a GET, "create" on a renamed repository would seem to succeed."""
        for _ in range(_REDIRECTS):
            reply = self._send(method, url, body, headers)
            if reply.status not in (301, 302, 307, 308) or "location" not in reply.headers:
                return reply
            url = str(httpx.URL(url).join(reply.headers["location"]))
        raise reply.error(Code.API_ERROR, f"{method} {reply.path} is redirected in a circle")

    def _send(self, method: str, url: str, body: Any, headers: Mapping[str, str]) -> Reply:
        self.cancel.check()
        if _origin(url) != self._origin:
            raise MiyabiError(
                Code.API_ERROR,
                f"{self.api_url} pointed to {'://'.join(_origin(url))}, which the token is not for",
                suggestion="If the server has moved, correct `api_url` or GITHUB_API_URL.",
            )
        if (quiet := self._quiet_until - self.clock.now().timestamp()) > 0:
            self.clock.sleep(quiet, self.cancel)
        target, shown = httpx.URL(url), self._shown(url)
        headers = {**_HEADERS, **headers, "Authorization": f"Bearer {self._token}"}
        # Streamed, because a response that httpx has read holds its body in a reference cycle.
        with self._client(target).stream(method, target, json=body, headers=headers) as response:
            content = b"".join(response.iter_bytes())
        self._has_answered = True
        self.emit(Event(event="request", level="debug", message=f"{method} {shown} {response.status_code}"))
        return Reply(method, shown, response.status_code, dict(response.headers), content)

    def _wait_out(self, reply: Reply, waits: list[float]) -> bool:
        """Whether the reply was a rate limit, which has now passed."""
        seconds = limit_wait(reply, self.clock.now(), len(waits))
        if seconds is None:
            return False
        waits.append(seconds)
        if sum(waits) > self._max_wait or len(waits) > _LIMIT_WAITS:
            raise self._limited(
                seconds, reply.complaint[0] or "The server is limiting requests", reply.context
            )
        self._quiet_until = self.clock.now().timestamp() + seconds  # Other threads hold back too.
        self._sleep(seconds, "Rate limited")
        self._quiet_until = 0
        return True

    def _pace(self, *, creates: bool) -> None:
        if self._pacer is None:
            return
        with self._lock:
            now = self.clock.now().timestamp()
            turn = self._pacer.turn(now, creates)
            if turn - now > max(self._max_wait, 10):
                raise self._limited(turn - now, "GitHub allows 500 new items an hour", None)
            self._pacer.take(turn, creates)
        if turn > now:
            self._sleep(turn - now, "Pacing writes to stay within GitHub's limits")

    def _limited(self, seconds: float, why: str, http: HttpContext | None) -> MiyabiError:
        reset = iso(self.clock.now() + timedelta(seconds=seconds))
        return MiyabiError(
            Code.RATE_LIMITED, f"Rate limited until {reset}: {why}", details={"resetAt": reset}, http=http
        )

    def _sleep(self, seconds: float, why: str) -> None:
        message = f"{why}; waiting {max(seconds, 1):.0f} s"
        self.emit(Event(event="wait", level="warning", message=message, data={"seconds": round(seconds, 1)}))
        self.clock.sleep(seconds, self.cancel)

    def _unreachable(self, method: str, url: str, error: Exception) -> MiyabiError:
        http = HttpContext(method=method, path=self._shown(url))
        return MiyabiError(Code.NETWORK_ERROR, f"Cannot reach {self._origin[1]}: {_cause(error)}", http=http)

    def _client(self, url: httpx.URL) -> httpx.Client:
        with self._lock:
            key = (url.scheme, url.netloc)
            if key not in self._clients:
                self._clients[key] = routes.open_client(url, self._env)
            return self._clients[key]

    def _url(self, path: str, params: Mapping[str, Any] | None = None) -> str:
        url = self.api_url + path if path.startswith("/") else path
        return f"{url}?{httpx.QueryParams(params)}" if params else url

    def _shown(self, url: str) -> str:
        below = url.removeprefix(self.api_url)
        return (below if below != url else httpx.URL(url).path).partition("?")[0]


def _origin(url: str) -> tuple[str, str]:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise MiyabiError(
            Code.INVALID_CONFIG, f"The API's address is not a URL: {error}", param="api_url"
        ) from error
    return parsed.scheme, parsed.netloc.decode()


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
