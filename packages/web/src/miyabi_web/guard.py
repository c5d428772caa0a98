"""Let only the page's user in, and tell the browser to trust nothing else.

The secret is the first part of every path. It is never a cookie, which a browser would also send to every other
port of this machine, where a project's checks may be listening.
"""

from collections.abc import Callable
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from miyabi_web.rendering import render

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    # No path, so no secret. Under `no-referrer` a form would send `Origin: null`.
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    """`root` is the secret after a slash. `entered` is called whenever a request has shown it."""

    app: ASGIApp
    port: int
    root: str
    entered: Callable[[], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = HTMLResponse(render("refused.html", reason=refusal), 403) if refusal else self.app
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, reads = headers.get("host", ""), scope["method"] in ("GET", "HEAD")
        # Another name that resolves to this machine is another site's.
        if host not in [name + f":{self.port}" * (self.port != 80) for name in ("127.0.0.1", "localhost")]:
            return "The page answers only at 127.0.0.1 and localhost, on its own port."
        if headers.get("origin") != f"http://{host}" and ("origin" in headers or not reads):
            return "The request did not come from the page itself."
        if reads and path.startswith("/static/"):
            return None
        if not compare_digest(
            f"{path}/".encode(errors="replace")[: len(self.root) + 1], f"{self.root}/".encode()
        ):
            return "This address lacks the secret, which is new each time that the page is started."
        self.entered()
        return None
