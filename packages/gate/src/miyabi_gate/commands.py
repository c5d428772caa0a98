"""Which commands judge a repository."""

import re
from dataclasses import dataclass
from pathlib import Path

import miyabi_discover
from miyabi_contract.settings import FILE_NAME
from miyabi_gate.settings import ChecksConfig

# What a set-up installs with, and the words of a command that runs in what it installed.
_USERS = {
    r"\.venv|\b(uv|poetry|pdm)\b": r"\.venv\b|\b(uv|poetry|pdm) run\b",
    r"\b(npm|pnpm|yarn|bun)\b": r"\b(npm|npx|pnpm|yarn|bunx?|node|node_modules)\b",
    r"\bgo\b": r"\bgo\b",
    r"\bcargo\b": r"\bcargo\b",
}


@dataclass(frozen=True)
class Check:
    """`source` is the file that the command was given in or inferred from."""

    name: str
    command: str
    source: str


@dataclass(frozen=True)
class Checks:
    """`checks` are in the order in which they run. `lockfiles` decide what `setup` installs."""

    setup: Check | None
    checks: tuple[Check, ...]
    lockfiles: tuple[str, ...] = ()

    @property
    def test(self) -> Check | None:
        return next((check for check in self.checks if check.name == "test"), None)

    @property
    def commands(self) -> tuple[Check, ...]:
        return (self.setup, *self.checks) if self.setup else self.checks


def resolve_checks(config: ChecksConfig, root: Path) -> Checks:
    """The operator's commands, and for the rest those that the files at `root` suggest."""
    found = miyabi_discover.find_toolchain(root)
    offered = {"setup": found.setup, "lint": found.lint, "types": found.types, "test": found.test}
    if config.test and config.setup is None and found.setup and not _uses(config.test, found.setup.command):
        # Their command brings its own environment; the discovered checks would need the unused one.
        offered = {}
    chosen = {}
    # The tests come after the static checks, which then see none of their litter.
    for name in ("setup", "lint", "types", "test"):
        given, inferred = getattr(config, name), offered.get(name)
        if given is None and inferred:
            chosen[name] = Check(name, inferred.command, inferred.source)
        elif given and given.strip():
            chosen[name] = Check(name, given, FILE_NAME)
    setup = chosen.pop("setup", None)
    extra = [Check(f"extra {n}", command, FILE_NAME) for n, command in enumerate(config.extra, 1) if command]
    checks = (*chosen.values(), *extra)
    return Checks(setup if checks else None, checks, found.lockfiles)


def _uses(command: str, setup: str) -> bool:
    return any(re.search(tool, setup) and re.search(user, command) for tool, user in _USERS.items())
