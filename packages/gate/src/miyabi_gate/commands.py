"""Which commands judge a repository: the operator's, and for the rest those that its files suggest."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems import Found, Project, Suite, Toolchain, find_toolchain
from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.table import WITH_SUITES
from miyabi_gate.settings import ChecksConfig, Commands, SuiteConfig

PROPOSAL = "an engine's proposal"
MIGRATIONS = "migrations"
_OUR_PATH = re.compile(r'\bPATH="\$PWD/([^"]*):\$PATH" ')
# The tests come after the static checks, which then see none of their litter.
_NAMES = ("setup", "lint", "types", "test")


@dataclass(frozen=True)
class Check:
    """A command that runs in `dir`, with the folders in `bin` at the front of PATH.

    `source` is the file that it was given in or inferred from. `suite` is None where there is only one.
    With `paths`, only a change that touches one of them needs the check. One that was discovered has its `ecosystem`.
    A workspace's set-up that can install one member by itself has `only_member`, the argument for that.
    """

    name: str
    command: str
    source: str
    dir: str = "."
    suite: str | None = None
    bin: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    ecosystem: str | None = None
    only_member: str = ""

    def __str__(self) -> str:
        return f"{self.name}{'' if self.dir == '.' else f' in {self.dir}'}: `{self.shown}`"

    @property
    def shown(self) -> str:
        """The command without the folder that we put on PATH, which is there for an engine too."""
        return self.command if self.source == FILE_NAME else _OUR_PATH.sub("", self.command)

    @property
    def hidden_bin(self) -> tuple[str, ...]:
        """The folders that `shown` leaves out, from the root."""
        found = () if self.source == FILE_NAME else _OUR_PATH.findall(self.command)
        return tuple(posixpath.normpath(f"{self.dir}/{folder}") for folder in found)

    def covers(self, path: str) -> bool:
        """Whether `path` lies in its folder."""
        return _holds(self.dir, path)

    def serves(self, other: "Check") -> bool:
        """Whether `other` runs in what this set-up installs. An operator's command may use any of them."""
        if other.ecosystem is None:
            return self.dir == "." or other.dir == "." or self.covers(other.dir) or other.covers(self.dir)
        return self.ecosystem is None or (self.ecosystem == other.ecosystem and self.covers(other.dir))

    @property
    def title(self) -> str:
        return f"{self.name} check" + (f" of {self.suite}" if self.suite else "")


@dataclass(frozen=True)
class Checks:
    """Each in the order in which they run. `lockfiles` decide what the set-ups install.

    `found` is all that was discovered.
    """

    setups: tuple[Check, ...]
    checks: tuple[Check, ...]
    lockfiles: tuple[str, ...] = ()
    found: Toolchain = field(default_factory=Toolchain)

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
    def build_folders(self) -> tuple[str, ...]:
        """Those of the checkout that are build caches."""
        known = {name: folder for one in WITH_SUITES for name, folder in one.packaging.build_folders.items()}
        manifests = map(PurePosixPath, self.lockfiles)
        return tuple(str(path.with_name(known[path.name])) for path in manifests if path.name in known)

    @property
    def commands(self) -> tuple[Check, ...]:
        return (*self.setups, *self.checks)

    def scripts_left_out(self, project: Project) -> list[str]:
        """A sentence for each of its test scripts that was not found to be a suite, and that no setting names."""
        named = {word for one in self.checks if one.source == FILE_NAME for word in one.command.split()}
        place = "" if project.dir == "." else f" of {project.dir}"
        return [
            f"The script `{one}`{place} is left out." for one in project.scripts_left_out if one not in named
        ]


def resolve_checks(config: ChecksConfig, root: Path, proposed: Sequence[SuiteConfig] = ()) -> Checks:
    found = find_toolchain(root)
    if proposed:
        commands = [check for suite in proposed for check in _given(suite, found, PROPOSAL)]
        commands += [check for check in _given(config, found) if check.name in ("lint", "types")]
    elif config.suites:
        commands = [*_given(config, found)]
        commands += [check for suite in config.suites for check in _completed(suite, found, root)]
    elif config.test is not None:
        commands = [*_given(config, found), *_beside_test(config, found)]
    else:
        left = [name for name in _NAMES if getattr(config, name) is None]
        commands = [
            replace(check, ecosystem=suite.ecosystem, only_member=_only_member(check, suite, root))
            for suite in found.suites
            for check in _inferred(suite, left)
        ]
        commands += _given(config, found)
    bins = _bins(found, ".")
    commands += [
        Check(f"extra {n}", text, FILE_NAME, bin=bins) for n, text in enumerate(config.extra, 1) if text
    ]
    commands = _named(list(dict.fromkeys(commands)))
    checks = sorted((check for check in commands if check.name != "setup"), key=_place)
    setups = [check for check in commands if check.name == "setup"] if checks else []
    lockfiles = {*found.lockfiles, *(name for suite in found.suites for name in suite.lockfiles)}
    return Checks(tuple(setups), tuple(checks), tuple(sorted(lockfiles)), found)


def _given(config: Commands, found: Toolchain, source: str = FILE_NAME) -> Iterator[Check]:
    folder, paths = (config.dir, tuple(config.paths)) if isinstance(config, SuiteConfig) else (".", ())
    for name in _NAMES:
        if (command := getattr(config, name)) and command.strip():
            yield Check(name, command, source, folder, _suite_name(folder), _bins(found, folder), paths)


def _inferred(suite: Suite, names: Sequence[str], paths: Sequence[str] = ()) -> Iterator[Check]:
    label = _suite_name(suite.dir, suite.ecosystem) + (f" ({suite.script})" if suite.script else "")
    for name in names:
        if offer := getattr(suite, name):
            yield Check(name, offer.command, offer.source, suite.dir, label, suite.bin, tuple(paths))


def _only_member(check: Check, suite: Suite, root: Path) -> str:
    finders = (one.finder for one in WITH_SUITES if check.name == "setup" and one.name == suite.ecosystem)
    return next((one.only_member(Folder(root, suite.dir)) for one in finders), "")


def _completed(suite: SuiteConfig, found: Toolchain, root: Path) -> Iterator[Check]:
    """A configured suite, with what it leaves unsaid. A workspace's member is set up from above."""
    left = [name for name in _NAMES if getattr(suite, name) is None]
    own = [other for other in found.suites if other.dir == suite.dir] or _found_in(root, suite.dir)
    if "setup" in left and not any(other.setup for other in own):
        above = (other for other in found.suites if other not in own and _holds(other.dir, suite.dir))
        yield from (check for other in above for check in _inferred(other, ["setup"]))
    yield from (check for other in own for check in _inferred(other, left, suite.paths))
    yield from _given(suite, found.but(suites=(*found.suites, *own)))


def _found_in(root: Path, folder: str) -> list[Suite]:
    """A project that discovery passed over, with its paths as seen from the root."""

    def rooted(path: str) -> str:
        return str(PurePosixPath(folder, path))

    def placed(offer: Found | None) -> Found | None:
        return offer and offer.but(source=rooted(offer.source))

    return [
        suite.but(
            dir=folder, bin=tuple(map(rooted, suite.bin)), **{n: placed(getattr(suite, n)) for n in _NAMES}
        )
        for suite in (find_toolchain(root / folder).suites if (root / folder).is_dir() else ())
        if suite.dir == "."
    ]


def _beside_test(config: ChecksConfig, found: Toolchain) -> Iterator[Check]:
    """The operator's test command stands for every suite. It gets the set-ups that it uses, and their checks."""
    left = [name for name in _NAMES if getattr(config, name) is None]
    for suite in found.suites:
        if suite.setup and config.test and config.setup is None:
            wanted = _uses(config.test, suite.setup.command) and (
                suite.dir == "." or suite.dir in config.test
            )
        else:
            wanted = suite.dir == "."
        yield from _inferred(suite, left if wanted else [])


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
    managers = (ecosystem.packaging for ecosystem in WITH_SUITES)
    return any(re.search(one.installers, setup) and re.search(one.users, command) for one in managers)
