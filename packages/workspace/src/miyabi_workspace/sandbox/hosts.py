"""Which hosts may be reached. Nothing here connects or resolves."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal
from urllib.parse import urlsplit

from miyabi_contract.settings import FILE_NAME

Source = Literal["user", "project", "built-in"]

_NAME = re.compile(r"(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63}){0,20}")
_PORTS = {"http": 80, "https": 443, "ssh": 22, "git": 9418}
# Not `is_private`: it also holds the ranges that stand in for public hosts behind a transparent proxy.
# The last two of IPv4 are clouds' metadata services.
_PRIVATE = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3
    192.0.0.0/24 168.63.129.16/32 ::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8
"""


@dataclass(frozen=True)
class Host:
    """Without a `port`, every port. A `name` that starts with `*.` stands for all names below it."""

    name: str
    port: int | None = None
    source: Source = "user"

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port is None else f"{name}:{self.port}"

    def has_name(self, name: str) -> bool:
        if self.name.startswith("*."):
            return name.endswith(self.name[1:])
        return name == self.name or {name, self.name} <= {"localhost", "127.0.0.1", "::1"}

    def covers(self, name: str, port: int) -> bool:
        return self.port in (None, port) and self.has_name(name)


def parse_host(text: str, source: Source = "user") -> Host:
    """From `name`, `name:port`, `*.name` or a URL. Raises `ValueError`."""
    text = text.strip()
    with suppress(ValueError):
        if address := address_of(text):
            return Host(str(address), None, source)
        url = urlsplit(text if "://" in text else f"//{text}")
        name = (url.hostname or "").removesuffix(".")
        name = name if name.isascii() else name.encode("idna").decode()
        port = url.port or _PORTS.get(url.scheme.rpartition("+")[2])
        if address := address_of(name):
            # A network such as 10.0.0.0/8 must not pass for its first address.
            if url.scheme or not url.path:
                return Host(str(address), port, source)
        elif _NAME.fullmatch(name):
            return Host(name, port, source)
    raise ValueError(f'`{text[:80]}` is no host; write "example.org", "example.org:5432" or "*.example.org"')


def hosts_in(text: str, source: Source = "user") -> list[Host]:
    """Of the URLs in `text`."""
    found = []
    for url in dict.fromkeys(
        re.findall(r"https?://(?:[^\s/\"'<>,|]*@)?(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?", text)
    ):
        with suppress(ValueError):
            found.append(parse_host(url, source))
    return found


def address_of(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return None if "%" in name else ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = address_of(name)
    return address.is_loopback if address else name == "localhost"


def is_private(text: str) -> bool:
    """Whether an address leads to this machine, its own network or its cloud's services."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in ip_network("64:ff9b::/96") else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return any(address in ip_network(network) for network in _PRIVATE.split())


def is_users_own(hosts: Iterable[Host], name: str, port: int) -> bool:
    """Not by a wildcard, below which anyone may have made a name."""
    return any(host.source == "user" and host.name[0] != "*" and host.covers(name, port) for host in hosts)


def may_reach(hosts: Sequence[Host], name: str, port: int, addresses: Iterable[str] = ()) -> bool:
    """`addresses` are those that `name` resolves to."""
    if is_users_own(hosts, name, port):
        return True
    if is_loopback(name) or any(map(is_private, [name] if address_of(name) else addresses)):
        return False
    return any(host.covers(name, port) for host in hosts)


def how_to_allow(listed: Sequence[str], refused: Sequence[str]) -> str:
    line = f"hosts = {json.dumps(list(dict.fromkeys([*listed, *refused])))}"
    return f"To allow {'it' if len(refused) == 1 else 'them'}, set `{line}` under [sandbox] in {FILE_NAME}."
