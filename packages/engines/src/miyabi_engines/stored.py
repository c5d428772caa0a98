"""Read an agent's own files. One that is missing or broken is empty: the agent then says what it lacks."""

import json
import os
import stat
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from miyabi_contract import decoded

Json = dict[str, Any]

_MOST_BYTES = 64_000_000


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or env.get("USERPROFILE") or os.devnull)


def read_json(path: Path) -> Json:
    return read_untrusted(path.resolve())


def read_untrusted(path: Path) -> Json:
    with suppress(ValueError, RecursionError):
        value = json.loads(untrusted_bytes(path))
        return value if isinstance(value, dict) else {}
    return {}


def untrusted_bytes(path: Path, start: int = 0) -> bytes:
    """Follows no link, and waits on no pipe."""
    flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    with suppress(OSError), os.fdopen(os.open(path, flags), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.seek(start)
            return file.read(_MOST_BYTES)
    return b""


def read_text(path: Path) -> str:
    with suppress(OSError):
        return decoded(path.read_bytes())
    return ""


def read_toml(path: Path) -> Json:
    with suppress(ValueError):
        return tomllib.loads(read_text(path))
    return {}


def table(document: Json, *path: str) -> Json:
    for key in path:
        document = inner if isinstance(inner := document.get(key), dict) else {}
    return document
