"""Connect to a host as the user's own programs would: through their proxy, with their certificates."""

import asyncio
import base64
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from miyabi_contract import decoded, proxies
from miyabi_workspace.sandbox.hosts import Host

_SECONDS = 30
_CERTIFICATES: tuple[str, ...] = (
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
    "REQUESTS_CA_BUNDLE",
)
_CERTIFICATES += ("PIP_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO")


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


def proxy_for(env: Mapping[str, str], scheme: str, name: str, port: int) -> SplitResult | None:
    """The user's proxy for this host, if any."""
    url = proxies.proxy_for(env, scheme, name, port)
    return urlsplit(url) if url else None


def authorization(proxy: SplitResult) -> list[tuple[bytes, bytes]]:
    login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}".encode()
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(login))] if proxy.username else []


async def connect(addresses: Sequence[str], port: int) -> Stream:
    """To the first of `addresses` that answers."""
    for address in addresses[:-1]:
        with suppress(OSError):
            return Stream(*await asyncio.wait_for(asyncio.open_connection(address, port), 3))
    opening = asyncio.open_connection(addresses[-1], port, happy_eyeballs_delay=0.25)
    return Stream(*await asyncio.wait_for(opening, _SECONDS))


async def connect_to_proxy(proxy: SplitResult, env: Mapping[str, str]) -> Stream:
    if proxy.scheme not in ("http", "https") or not proxy.hostname:
        raise OSError(f"your proxy speaks {proxy.scheme}; set HTTPS_PROXY to one that speaks HTTP")
    stream = await connect([proxy.hostname], proxy.port or (443 if proxy.scheme == "https" else 80))
    return await secured(stream, proxy.hostname, env) if proxy.scheme == "https" else stream


async def tunnel(proxy: SplitResult, host: Host, env: Mapping[str, str]) -> Stream:
    stream, target = await connect_to_proxy(proxy, env), str(host).encode()
    try:
        headers = b"".join(b"%s: %s\r\n" % pair for pair in [(b"Host", target), *authorization(proxy)])
        stream.writer.write(b"CONNECT %s HTTP/1.1\r\n%s\r\n" % (target, headers))
        head = await asyncio.wait_for(stream.reader.readuntil(b"\r\n\r\n"), _SECONDS)
        status = decoded(head.partition(b"\r\n")[0].partition(b" ")[2])
        if not status.startswith("2"):
            raise OSError(f"your proxy answered {status}")
    except BaseException:
        stream.writer.close()
        raise
    return stream


async def secured(stream: Stream, name: str, env: Mapping[str, str]) -> Stream:
    try:
        await stream.writer.start_tls(_context(trusted_files(env)), server_hostname=name)
    except BaseException:
        stream.writer.close()
        raise
    return stream


def trusted_files(env: Mapping[str, str]) -> tuple[Path, ...]:
    import certifi

    names = (certifi.where(), ssl.get_default_verify_paths().cafile, *map(env.get, _CERTIFICATES))
    return tuple(Path(name) for name in dict.fromkeys(names) if name and Path(name).is_file())


@cache
def _context(files: tuple[Path, ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for file in files:
        context.load_verify_locations(file)
    return context


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()


async def join(client: Stream, server: Stream) -> None:
    """Until the server has no more to say. The client may finish first, and still wait for its answer."""

    async def upwards() -> None:
        with suppress(OSError):
            await copy(client.reader, server.writer)
            if server.writer.can_write_eof():
                server.writer.write_eof()
                return
        server.writer.close()

    sending = asyncio.create_task(upwards())
    try:
        await copy(server.reader, client.writer)
    finally:
        sending.cancel()
        server.writer.close()
