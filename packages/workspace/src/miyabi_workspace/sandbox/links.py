"""Follow a path as the kernel does, noting each symbolic link on the way."""

import os
from collections.abc import Iterable
from pathlib import Path

_MOST_LINKS = 40


def route(path: Path) -> tuple[Path | None, dict[Path, str]]:
    """Where `path` leads, or None if nowhere, and the links that it passes through, with their targets."""
    links: dict[Path, str] = {}
    here, ahead, hops = "/", list(path.parts[1:]), 0
    while ahead:
        step = os.path.normpath(f"{here.rstrip('/')}/{ahead.pop(0)}")
        try:
            target = os.readlink(step)  # noqa: PTH115
        except OSError:
            here = step
            continue
        if (hops := hops + 1) > _MOST_LINKS:
            return None, {}
        links[Path(step)] = target
        here = "/" if target.startswith("/") else here
        ahead[:0] = filter(None, target.split("/"))
    return (Path(here), links) if os.access(here, os.F_OK) else (None, {})


def within(path: Path, folders: Iterable[Path]) -> bool:
    """By text, which is many times quicker than `is_relative_to`."""
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))
