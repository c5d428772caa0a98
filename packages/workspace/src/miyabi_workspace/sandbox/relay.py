"""Stand in for a model's API on loopback, and add its keys there, so that no program in the sandbox has them."""

import secrets
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from miyabi_workspace.sandbox import outbound
from miyabi_workspace.sandbox.hosts import Host, parse_host
from miyabi_workspace.sandbox.outbound import Stream
from miyabi_workspace.sandbox.serving import Exchange, Server, serving

# In any other header, a server might echo the key.
_KEY_HEADERS = (b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key")


@dataclass(frozen=True)
class Relay:
    """`url` takes the place of the API's base URL. `stand_ins` gives, for each key, what takes its place."""

    url: str
    host: Host
    stand_ins: Mapping[str, str] = field(repr=False)


def can_relay(url: str, env: Mapping[str, str]) -> bool:
    try:
        host, parts = parse_host(url), urlsplit(url)
    except ValueError:
        return False
    proxy = outbound.proxy_for(env, parts.scheme, host.name, host.port or 0)
    schemes = {parts.scheme, proxy.scheme if proxy else "http"}
    return schemes <= {"http", "https"} and not parts.username


@contextmanager
def relay(url: str, keys: Sequence[str], env: Mapping[str, str]) -> Iterator[Relay]:
    """A stand-in is worth nothing anywhere else, or after the block."""
    stand_ins = {key: f"miyabi-relay-{secrets.token_hex(16)}" for key in keys}
    parts, api = urlsplit(url), parse_host(url)

    async def begin(server: Server) -> None:
        server.listen(listener, serve)

    async def serve(client: Stream) -> None:
        exchange = await Exchange.read(client)
        headers = [(name, with_keys(name, value)) for name, value in exchange.headers]
        if headers == exchange.headers or exchange.request.method not in (b"GET", b"POST"):
            await exchange.answer("403 Forbidden", "This relay takes only the engine's own requests.")
            return
        try:
            server = await _open(api, parts.scheme, env)
        except (OSError, EOFError) as error:
            await exchange.answer("502 Bad Gateway", f"Miyabi could not reach {api}: {error}")
            return
        upgrade = any(name.lower() == b"upgrade" for name, _ in headers)
        headers.insert(0, (b"Host", parts.netloc.encode("idna")))
        await exchange.pass_on(server, exchange.request.target, headers, upgrade=upgrade)

    def with_keys(name: bytes, value: bytes) -> bytes:
        for key, stand_in in stand_ins.items() if name.lower() in _KEY_HEADERS else ():
            value = value.replace(stand_in.encode(), key.strip().encode())
        return value

    with socket.create_server(("127.0.0.1", 0)) as listener, serving(begin):
        here = Host(*listener.getsockname())
        yield Relay(parts._replace(scheme="http", netloc=str(here)).geturl(), here, stand_ins)


async def _open(api: Host, scheme: str, env: Mapping[str, str]) -> Stream:
    port = api.port or 443
    proxy = outbound.proxy_for(env, scheme, api.name, port)
    stream = await (outbound.tunnel(proxy, api, env) if proxy else outbound.connect([api.name], port))
    return await outbound.secured(stream, api.name, env) if scheme == "https" else stream
