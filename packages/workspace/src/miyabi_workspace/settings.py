"""`[sandbox]`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from miyabi_contract.settings import Count, Section
from miyabi_workspace.sandbox.hosts import parse_host


def bytes_in(size: object) -> int:
    found = re.fullmatch(r"(?i)\s*(\d{1,12}(?:\.\d+)?) ?([KMGT])(?:i?B?)\s*", str(size))
    if not found or not float(found[1]):
        raise ValueError('give a size with its unit, such as "512M" or "4G"')
    return int(float(found[1]) * 2 ** (10 * " KMGT".index(found[2].upper())))


def _size(size: object) -> object:
    bytes_in(size)
    return size


def _host(entry: str) -> str:
    if entry.strip() == "*":
        raise ValueError('to allow every host, set sandbox.network = "open"')
    parse_host(entry)
    return entry


Size = Annotated[str, BeforeValidator(_size)]


class SandboxConfig(Section):
    """The limits are for all commands together. Without `memory`, they may use three quarters of the machine's.

    Without `tool`, it is srt on macOS and bubblewrap elsewhere.
    """

    mode: Literal["auto", "required", "off"] = "auto"
    tool: Literal["bubblewrap", "srt"] | None = None
    readable: list[str] = []
    network: Literal["listed", "open"] = "listed"
    hosts: list[Annotated[str, AfterValidator(_host)]] = []
    memory: Size | None = None
    processes: Count = 2048
    written: Size = "100G"
