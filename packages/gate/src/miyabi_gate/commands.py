"""Which commands judge a repository: the operator's, and for the rest those that its files suggest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from miyabi_contract.settings import FILE_NAME
from miyabi_discover import Suite, Toolchain, find_toolchain
from miyabi_gate.settings import ChecksConfig, Commands, SuiteConfig

PROPOSAL = "an engine's proposal"
# The tests come after the static checks, which then see none of their litter.
_NAMES = ("setup", "lint", "types", "test")
# What a set-up installs with, and the words of a command that runs in what it installed.
_USERS = {
    r"\.venv|\b(uv|poetry|pdm)\b": r"\.venv\b|\b(uv|poetry|pdm) run\b",
    r"\b(npm|pnpm|yarn|bun)\b": r"\b(npm|npx|pnpm|yarn|bunx?|node|node_modules)\b",
    r"\bgo\b": r"\bgo\b",
    r"\bcargo\b": r"\bcargo\b",
}


@dataclass(frozen=True)
class Check:
    """A command that runs in `dir`, with the folders in `bin` at the front of PATH.

    `source` is the file that it was given in or inferred from. `suite` is None where there is only one.
    With `paths`, only a change that touches one of them needs the check.
    """

    name: str
    command: str
    source: str
    dir: str = "."
    suite: str | None = None
    bin: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}{'' if self.dir == '.' else f' in {self.dir}'}: `{self.command}`"

    @property
    def title(self) -> str:
        return f"{self.name} check" + (f" of {self.suite}" if self.suite else "")


@dataclass(frozen=True)
class Checks:
    """Each in the order in which they run. `lockfiles` decide what the set-ups install."""

    setups: tuple[Check, ...]
    checks: tuple[Check, ...]
    lockfiles: tuple[str, ...] = ()

    @property
    def tests(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.name == "test")

    @property
    def setup(self) -> Check | None:
        return next(iter(self.setups), None)

    @property
    def test(self) -> Check | None:
        return next(iter(self.tests), None)

    @property
    def commands(self) -> tuple[Check, ...]:
        return (*self.setups, *self.checks)


def resolve_checks(config: ChecksConfig, root: Path, proposed: Sequence[SuiteConfig] = ()) -> Checks:
    found = find_toolchain(root)
    if proposed:
        commands = [check for suite in proposed for check in _given(suite, found, PROPOSAL)]
        commands += [check for check in _given(config, found) if check.name in ("lint", "types")]
    elif config.suites:
        commands = [*_given(config, found)]
        commands += [check for suite in config.suites for check in _completed(suite, found)]
    elif config.test is not None:
        commands = [*_given(config, found), *_beside_test(config, found)]
    else:
        left = [name for name in _NAMES if getattr(config, name) is None]
        commands = [check for suite in found.suites for check in _inferred(suite, left)]
        commands += _given(config, found)
    bins = _bins(found, ".")
    commands += [
        Check(f"extra {n}", text, FILE_NAME, bin=bins) for n, text in enumerate(config.extra, 1) if text
    ]
    commands = _named(list(dict.fromkeys(commands)))
    checks = sorted((check for check in commands if check.name != "setup"), key=_place)
    setups = [check for check in commands if check.name == "setup"] if checks else []
    lockfiles = {*found.lockfiles, *(name for suite in found.suites for name in suite.lockfiles)}
    return Checks(tuple(setups), tuple(checks), tuple(sorted(lockfiles)))


def _given(config: Commands, found: Toolchain, source: str = FILE_NAME) -> Iterator[Check]:
    folder, paths = (config.dir, tuple(config.paths)) if isinstance(config, SuiteConfig) else (".", ())
    for name in _NAMES:
        if (command := getattr(config, name)) and command.strip():
            yield Check(name, command, source, folder, _suite_name(folder), _bins(found, folder), paths)


def _inferred(suite: Suite, names: Sequence[str], paths: Sequence[str] = ()) -> Iterator[Check]:
    label = _suite_name(suite.dir, suite.ecosystem)
    for name in names:
        if offer := getattr(suite, name):
            yield Check(name, offer.command, offer.source, suite.dir, label, suite.bin, tuple(paths))


def _completed(suite: SuiteConfig, found: Toolchain) -> Iterator[Check]:
    """A configured suite, with what it leaves unsaid. A workspace's member is set up from above."""
    left = [name for name in _NAMES if getattr(suite, name) is None]
    for other in found.suites:
        if other.dir == suite.dir:
            yield from _inferred(other, left, suite.paths)
        elif "setup" in left and _holds(other.dir, suite.dir) and _is_member(suite.dir, found):
            yield from _inferred(other, ["setup"])
    yield from _given(suite, found)


def _beside_test(config: ChecksConfig, found: Toolchain) -> Iterator[Check]:
    if config.test and config.setup is None and found.setup and not _uses(config.test, found.setup.command):
        return  # Their command brings its own environment; the discovered checks would need the unused one.
    for name in _NAMES:
        if getattr(config, name) is None and (offer := getattr(found, name)):
            yield Check(name, offer.command, offer.source, ".", _suite_name("."), _bins(found, "."))


def _is_member(folder: str, found: Toolchain) -> bool:
    return not any(suite.dir == folder and suite.setup for suite in found.suites)


def _holds(outer: str, inner: str) -> bool:
    return PurePosixPath(inner).is_relative_to(outer)


def _bins(found: Toolchain, folder: str) -> tuple[str, ...]:
    related = (suite for suite in found.suites if _holds(suite.dir, folder) or _holds(folder, suite.dir))
    return tuple(dict.fromkeys(path for suite in related for path in suite.bin))


def _suite_name(folder: str, ecosystem: str = "the root") -> str:
    return ecosystem if folder == "." else folder


def _named(commands: list[Check]) -> list[Check]:
    """A repository of one suite at its root needs no name for it."""
    tests = [check for check in commands if check.name == "test"]
    if len(tests) > 1 or any(check.dir != "." for check in commands):
        return commands
    return [replace(check, suite=None) for check in commands]


def _place(check: Check) -> int:
    return _NAMES.index(check.name) if check.name in _NAMES else len(_NAMES)


def _uses(command: str, setup: str) -> bool:
    return any(re.search(tool, setup) and re.search(user, command) for tool, user in _USERS.items())
