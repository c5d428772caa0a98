"""Download beforehand what a check's runner would download itself, since a check reaches no registry."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_gate.commands import Check
from miyabi_workspace import Access, Runner

_ALREADY_OFFLINE = {"--offline", "--no-sync", "--no-install", "--no", "--skip-env-install"}
# The options of `uv run`, `uvx` and `npx` that take a value.
_VALUED = re.compile(
    r"-[pwf]|--(with(-editable|-requirements)?|(no-|only-)?(extra|group)|package|python|project|directory|from"
    r"|env-file|(default-|extra-)?index(-url)?|find-links|resolution|exclude-newer|constraints|registry)"
)
# Tools that fetch all that their lock file names: the words that may run them, the file, and the command.
_LOCKED = (
    ("go|gotestsum|golangci-lint", "go.sum", "go mod download"),
    # rustup installs a pinned toolchain when it is first used.
    ("cargo", "rust-toolchain.toml", "cargo --version"),
    ("cargo", "rust-toolchain", "cargo --version"),
    ("cargo", "Cargo.lock", "cargo fetch"),
)


@dataclass(frozen=True)
class Fetch:
    """`then` keeps the runner from asking again. With a `key`, all that it fetches goes to the caches."""

    folder: str
    command: str
    then: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None


def in_folder(folder: str, command: str) -> list[str]:
    return ["sh", "-c", command if folder == "." else f"cd ./{shlex.quote(folder)} || exit\n{command}"]


def fetches(check: Check, root: Path) -> list[Fetch]:
    found: list[Fetch] = []
    folder = check.dir
    for words in _commands(check.command):
        if words[0] == "cd" and words[1:]:
            folder = str(Path(folder, words[1]))
        elif not _ALREADY_OFFLINE.intersection(words):
            found += _fetches_of(words, folder, root)
    return found


def prefetch(
    runner: Runner,
    needed: Sequence[Fetch],
    root: Path,
    *,
    pass_env: Sequence[str],
    set_env: Mapping[str, str],
    timeout: float,
) -> list[str]:
    """The hosts that were refused. A failure is left to the check, which may not need what is missing."""
    refused: list[str] = []
    for fetch in needed:
        # It lies in the caches, so it is undone together with what it stands for.
        stamp = (
            runner.extra_writable[0] / f"fetched-{fetch.key}" if fetch.key and runner.extra_writable else None
        )
        if stamp and stamp.exists():
            continue
        argv, access = in_folder(fetch.folder, fetch.command), Access(root, registries=True, set_up=True)
        done = runner.run(argv, access, timeout=timeout, pass_env=pass_env, set_env=set_env)
        refused += () if done.ok else done.refused
        if stamp and done.ok:
            with suppress(OSError):
                stamp.mkdir()
    return refused


def _commands(line: str) -> Iterator[list[str]]:
    """Each simple command's words, less the variables that are set in front of it."""
    words: list[str] = []
    lexer = shlex.shlex(line.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with suppress(ValueError):
        for word in [*lexer, ";"]:
            if word and not word.strip("();&|<>"):
                yield from [words] if words else []
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


def _fetches_of(words: list[str], folder: str, root: Path) -> Iterator[Fetch]:
    def fetch(*argv: str, **then: str) -> Fetch:
        return Fetch(folder, shlex.join(argv), then)

    match words:
        case ["uv", "run", *rest]:
            options, rest = _split(rest)
            options = [word for word in options if word not in ("-m", "--module", "--script")]
            yield fetch("uv", "run", *options, "python", "-V", UV_OFFLINE="1")
            launcher = ["uv", "run", *options]
        case ["uvx", *rest] | ["uv", "tool", "run", *rest]:
            options, rest = _split(rest)
            launcher = ["uv", "tool", "run", *options]
            yield fetch(*launcher, *rest[:1], "--version", UV_OFFLINE="1")
        case ["npx", *rest]:
            options, rest = _split(rest)
            places = (root / place / "node_modules/.bin" for place in (Path(folder), *Path(folder).parents))
            if rest and (options or not any((place / rest[0]).exists() for place in places)):
                named = any(word.startswith(("-p", "--package")) for word in options)
                package = [] if named else ["--package", rest[0]]
                yield fetch("npx", "--yes", *options, *package, "-c", ":", npm_config_offline="true")
            return
        case _:
            launcher = words[:2] if words[1:2] == ["-m"] else []
            rest = words[len(launcher) :]
    program = Path(rest[0]).name if rest else ""
    if program == "tox":
        own = rest[: rest.index("--")] if "--" in rest else rest
        yield fetch(*launcher, *own, "--notest", TOX_SKIP_PKG_INSTALL="true")
    for programs, name, command in _LOCKED:
        lock = root / folder / name
        if re.fullmatch(f"{programs}|make|just", program) and lock.is_file():
            with lock.open("rb") as file:
                yield Fetch(folder, command, key=hashlib.file_digest(file, "sha256").hexdigest()[:32])


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """A launcher's own options, and the command after them."""
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at] != "--":
        at += 2 if _VALUED.fullmatch(words[at]) else 1
    return words[:at], words[at + (words[at : at + 1] == ["--"]) :]
