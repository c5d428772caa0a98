"""The way out of a sandbox. It lets listed hosts through, notes the others, and adds the logins of indexes."""

import asyncio
import base64
import secrets
import socket
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import SplitResult, urlsplit

from miyabi_workspace.sandbox import outbound
from miyabi_workspace.sandbox.certificates import Authority
from miyabi_workspace.sandbox.environment import PROXY_VARIABLE
from miyabi_workspace.sandbox.hosts import Host, is_users_own, may_reach, parse_host
from miyabi_workspace.sandbox.indexes import Login
from miyabi_workspace.sandbox.loopback import listening
from miyabi_workspace.sandbox.outbound import Stream
from miyabi_workspace.sandbox.serving import Exchange, Headers, Server, serve_tls, serving

_MOST_REFUSED = 10
_WEB = {80: "http", 443: "https"}
_VARIABLES = "http_proxy https_proxy HTTP_PROXY HTTPS_PROXY"
# These overrule the proxy that a settings file names. Yarn reads no other.
_VARIABLES += (
    " PIP_PROXY npm_config_proxy npm_config_https_proxy CARGO_HTTP_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY"
)


class _RefusedError(OSError):
    pass


@dataclass(frozen=True)
class Proxy:
    """It reaches `hosts`, or any if it `is_open`. `env` is the operator's, which names their own proxy.

    `refused` holds, in order, the entries that would have let each refused connection through.
    The `authority` is needed for `logins` over TLS. With a `password`, it serves only those who give it.
    """

    hosts: Sequence[Host]
    env: Mapping[str, str] = field(repr=False)
    refused: list[str] = field(default_factory=list)
    is_open: bool = False
    logins: Sequence[Login] = ()
    authority: Authority | None = None
    password: str | None = field(default=None, repr=False)

    def environment(self, env: Mapping[str, str], port: int, *, for_loopback: bool = False) -> dict[str, str]:
        """`env`, pointed at this proxy. With nothing to reach it names none, which would upset some tests' mocks."""
        kept = {name: value for name, value in env.items() if not PROXY_VARIABLE.fullmatch(name)}
        if not (self.hosts or self.is_open):
            return kept
        login = f"miyabi:{self.password}@" if self.password else ""
        kept |= dict.fromkeys(_VARIABLES.split(), f"http://{login}127.0.0.1:{port}")
        exempt = "" if for_loopback else "localhost,127.0.0.1,::1,0.0.0.0"
        return kept | dict.fromkeys(("no_proxy", "NO_PROXY"), exempt)

    def refuse(self, name: str, port: int | None = None) -> None:
        entry = str(Host(name, None if port in _WEB else port))
        if entry not in self.refused and len(self.refused) < _MOST_REFUSED:
            self.refused.append(entry)

    def all_refused(self, ports: Collection[int]) -> tuple[str, ...]:
        """With this machine's services at `ports`, which the command tried on a loopback of its own."""
        for address, port in listening() if ports else ():
            if port in ports and not may_reach(self.hosts, address, port):
                self.refuse("localhost" if address in ("127.0.0.1", "::1") else address, port)
        return tuple(self.refused)

    async def forward(self, name: str, port: int, client: Stream) -> None:
        """For a program that knows no proxy. Only the web goes through the user's."""
        if self._logins_at(name, port):
            await self._as_index(name, port, client)
            return
        proxy = outbound.proxy_for(self.env, _WEB[port], name, port) if port in _WEB else None
        await outbound.join(client, await self._open(name, port, proxy, whole=True))

    async def serve(self, client: Stream) -> None:
        exchange = await Exchange.read(client)
        target, whole = exchange.request.target.decode(), exchange.request.method == b"CONNECT"
        if not whole and not target.startswith("http://"):
            await exchange.answer("400 Bad Request", "This is Miyabi's proxy.")
            return
        if not self._admits(exchange):
            challenge = 'Proxy-Authenticate: Basic realm="Miyabi"\r\n'
            await exchange.answer("407 Proxy Authentication Required", "This is Miyabi's proxy.", challenge)
            return
        host = parse_host(target)
        name, port = host.name, host.port or 443
        if whole and self._logins_at(name, port):
            client.writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            await self._as_index(name, port, client)
            return
        proxy = outbound.proxy_for(self.env, "https" if whole else "http", name, port)
        try:
            server = await self._open(name, port, proxy, whole=whole)
        except _RefusedError:
            await exchange.answer("403 Forbidden", f"Miyabi's sandbox refused {host}: see sandbox.hosts.")
            return
        except (OSError, EOFError) as error:
            await exchange.answer("502 Bad Gateway", f"Miyabi could not reach {host}: {error}")
            return
        if whole:
            client.writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            server.writer.write(exchange.parser.trailing_data[0])
            await outbound.join(client, server)
            return
        # Written anew from what was checked, so that the next proxy cannot read another host into it.
        url, authority = urlsplit(target), str(Host(name, None if port == 80 else port))
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = [(b"Host", authority.encode()), *exchange.headers]
        headers += self._login_for(exchange, name, port, path, tls=False)
        if proxy:
            path, headers = f"http://{authority}{path}", headers + outbound.authorization(proxy)
        await exchange.pass_on(server, path.encode(), headers)

    def _admits(self, exchange: Exchange) -> bool:
        given = dict(exchange.request.headers).get(b"proxy-authorization", b"").rpartition(b" ")[2]
        return not self.password or secrets.compare_digest(
            given, base64.b64encode(f"miyabi:{self.password}".encode())
        )

    def _logins_at(self, name: str, port: int) -> list[Login]:
        return [login for login in self.logins if login.host.covers(name, port)]

    def _login_for(self, exchange: Exchange, name: str, port: int, target: str, *, tls: bool) -> Headers:
        """It is lent for downloads only, so nothing can be published with it."""
        if exchange.request.method not in (b"GET", b"HEAD") or b"authorization" in dict(
            exchange.request.headers
        ):
            return []
        fitting = [login for login in self._logins_at(name, port) if login.tls == tls and login.opens(target)]
        fitting.sort(key=lambda login: not target.startswith(login.below))
        return [(b"Authorization", login.header.encode()) for login in fitting[:1]]

    async def _as_index(self, name: str, port: int, client: Stream) -> None:
        if self.authority and any(login.tls for login in self._logins_at(name, port)):
            fetch = partial(self._fetch, name, port, tls=True)
            await serve_tls(client, self.authority.context_for(name), fetch)
        else:
            await self._fetch(name, port, client, tls=False)

    async def _fetch(self, name: str, port: int, client: Stream, *, tls: bool) -> None:
        exchange, scheme = await Exchange.read(client), "https" if tls else "http"
        target, authority = exchange.request.target, Host(name, None if _WEB.get(port) == scheme else port)
        try:
            server = await self._open(
                name, port, outbound.proxy_for(self.env, scheme, name, port), whole=True
            )
            server = await outbound.secured(server, name, self.env) if tls else server
        except (OSError, EOFError) as error:
            await exchange.answer("502 Bad Gateway", f"Miyabi could not reach {authority}: {error}")
            return
        login = self._login_for(exchange, name, port, target.decode(), tls=tls)
        await exchange.pass_on(
            server, target, [(b"Host", str(authority).encode()), *exchange.headers, *login]
        )

    async def _open(self, name: str, port: int, proxy: SplitResult | None, *, whole: bool) -> Stream:
        # Before the name is looked up, since a look-up carries data out too.
        self._check(name, port, ())
        built_in = any(host.source == "built-in" and host.covers(name, port) for host in self.hosts)
        addresses = [name]
        if not (self.is_open or is_users_own(self.hosts, name, port) or (proxy and built_in)):
            # These very addresses are then connected to: a second look-up might give others.
            addresses = await _resolve(name, port, optional=proxy is not None)
            self._check(name, port, addresses)
        if proxy is None:
            return await outbound.connect(addresses, port)
        if whole:
            return await outbound.tunnel(proxy, Host(name, port), self.env)
        return await outbound.connect_to_proxy(proxy, self.env)

    def _check(self, name: str, port: int, addresses: Sequence[str]) -> None:
        if not self.is_open and not may_reach(self.hosts, name, port, addresses):
            self.refuse(name, port)
            raise _RefusedError


@contextmanager
def on_loopback(proxy: Proxy) -> Iterator[tuple[Proxy, int]]:
    """Serve at a port of this machine. Its other users could connect to that, so the proxy gets a password."""
    proxy = replace(proxy, password=secrets.token_hex(16))

    async def begin(server: Server) -> None:
        server.listen(listener, proxy.serve)

    with socket.create_server(("127.0.0.1", 0)) as listener, serving(begin):
        yield proxy, listener.getsockname()[1]


async def _resolve(name: str, port: int, *, optional: bool) -> list[str]:
    """Behind a proxy, this machine may know no outside names."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if optional:
            return []
        raise
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
