"""The way out of a private network. It lets listed hosts through, and notes the others."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from miyabi_workspace.sandbox import outbound
from miyabi_workspace.sandbox.hosts import Host, is_users_own, may_reach, parse_host
from miyabi_workspace.sandbox.outbound import Stream
from miyabi_workspace.sandbox.serving import Exchange

_MOST_REFUSED = 10
_WEB = {80: "http", 443: "https"}


class _RefusedError(OSError):
    pass


@dataclass(frozen=True)
class Proxy:
    """`refused` holds, in order, the entries that would have let each refused connection through."""

    hosts: Sequence[Host]
    env: Mapping[str, str] = field(repr=False)
    refused: list[str] = field(default_factory=list)

    def refuse(self, name: str, port: int | None = None) -> None:
        entry = str(Host(name, None if port in _WEB else port))
        if entry not in self.refused and len(self.refused) < _MOST_REFUSED:
            self.refused.append(entry)

    async def forward(self, name: str, port: int, client: Stream) -> None:
        """For a program that knows no proxy. Only the web goes through the user's."""
        proxy = outbound.proxy_for(self.env, _WEB[port], name, port) if port in _WEB else None
        await outbound.join(client, await self._open(name, port, proxy, whole=True))

    async def serve(self, client: Stream) -> None:
        exchange = await Exchange.read(client)
        target, whole = exchange.request.target.decode(), exchange.request.method == b"CONNECT"
        if not whole and not target.startswith("http://"):
            await exchange.answer("400 Bad Request", "This is Miyabi's proxy.")
            return
        host = parse_host(target)
        name, port = host.name, host.port or 443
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
        if proxy:
            path, headers = f"http://{authority}{path}", headers + outbound.authorization(proxy)
        await exchange.pass_on(server, path.encode(), headers)

    async def _open(self, name: str, port: int, proxy: SplitResult | None, *, whole: bool) -> Stream:
        # Before the name is looked up, since a look-up carries data out too.
        self._check(name, port, ())
        built_in = any(host.source == "built-in" and host.covers(name, port) for host in self.hosts)
        addresses = [name]
        if not is_users_own(self.hosts, name, port) and not (proxy and built_in):
            # These very addresses are then connected to: a second look-up might give others.
            addresses = await _resolve(name, port, optional=proxy is not None)
            self._check(name, port, addresses)
        if proxy is None:
            return await outbound.connect(addresses, port)
        if whole:
            return await outbound.tunnel(proxy, Host(name, port), self.env)
        return await outbound.connect_to_proxy(proxy, self.env)

    def _check(self, name: str, port: int, addresses: Sequence[str]) -> None:
        if not may_reach(self.hosts, name, port, addresses):
            self.refuse(name, port)
            raise _RefusedError


async def _resolve(name: str, port: int, *, optional: bool) -> list[str]:
    """Behind a proxy, this machine may know no outside names."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if optional:
            return []
        raise
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
