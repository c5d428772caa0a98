"""What a language's package managers do to a checkout, and what they need of the gate."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_DEPENDENCY_KEYS = {"requires", "overrides", "resolutions"}


class Manifest(NamedTuple):
    """`rest` is all that it says besides its dependencies, and `settings` the part that configures checks.

    Both take the file's text, and may raise `ValueError`.
    """

    rest: Callable[[str], object]
    settings: Callable[[str], object] = lambda text: None


@dataclass(frozen=True)
class Fetch:
    """A download that a check's runner would make itself, though a check reaches no registry.

    `then` keeps the runner from asking again. With a `key`, all that it fetches goes to the caches.
    """

    folder: str
    command: str
    then: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None


@dataclass(frozen=True)
class Packaging:
    # Patterns: the programs that install, and the words of a command that runs in what they installed.
    installers: str
    users: str
    manifests: Mapping[str, Manifest]
    # From a simple command's words, its folder and the checkout's root.
    fetches: Callable[[list[str], str, Path], Iterable[Fetch]]
    # From the checkout's root and the paths that a set-up installed: whether they hold a copy of the source.
    holds_a_copy: Callable[[Path, Sequence[str]], bool] = lambda root, installed: False
    # From the root and the product's manifests: whether installing runs a script that reads the source.
    generates: Callable[[Path, Sequence[str]], bool] = lambda root, manifests: False
    # For a manifest's name, the folder beside it that is a build cache.
    build_folders: Mapping[str, str] = field(default_factory=dict)
    # Caches that know their files by place, so that another checkout cannot take them over.
    placed_caches: tuple[str, ...] = ()
    # The user's own mirrors and interpreters, by the cache folder whose move would hide them.
    users_own: Callable[[Mapping[str, str]], Mapping[str, Iterable[Path]]] = lambda env: {}
    # With these variables, installers take the user's own environment for the place to install into.
    users_environment: tuple[str, ...] = ()
    # Variables that put the code of a suite's folder in front of the user's own copy.
    own_code_first: Callable[[Mapping[str, str], Path], Mapping[str, str]] = lambda env, folder: {}


def less_dependencies(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Without the tables whose names end in `dependencies`, or are among `keys`."""
    kept = {}
    for key, value in table.items():
        if key.lower() not in (*keys, *_DEPENDENCY_KEYS) and not key.lower().endswith("dependencies"):
            inner = less_dependencies(value, *keys) if isinstance(value, dict) and key != "scripts" else value
            if inner != {}:
                kept[key] = inner
    return kept


def locked_fetch(programs: str, words: list[str], folder: str, lock: Path, command: str) -> list[Fetch]:
    """For a tool that fetches all that its lock file names. make and just may start any tool."""
    if not (re.fullmatch(f"{programs}|make|just", Path(words[0]).name) and lock.is_file()):
        return []
    with lock.open("rb") as file:
        return [Fetch(folder, command, key=hashlib.file_digest(file, "sha256").hexdigest()[:32])]


def launcher_options(words: list[str], valued: str) -> tuple[list[str], list[str]]:
    """A launcher's own options, and the command after them. `valued` matches those that take a value."""
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at] != "--":
        at += 2 if re.fullmatch(valued, words[at]) else 1
    return words[:at], words[at + (words[at : at + 1] == ["--"]) :]
