"""Which checks a change can affect, so that the others are neither set up nor run.

A project depends on those that its manifest lists, and on any that its files mention by name or by path.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from miyabi_ecosystems import Project
from miyabi_ecosystems.table import ECOSYSTEMS, ecosystem_of
from miyabi_gate.changes.paths import belongs_to_tests
from miyabi_gate.commands import Check, Checks
from miyabi_process import Git, GitError

_SEARCHED = [
    *(f"*{ending}" for ecosystem in ECOSYSTEMS for ending in ecosystem.endings),
    *(f"*.{name}" for name in ("json", "toml", "ini", "cfg", "mod", "vue", "svelte", "astro", "css", "scss")),
    ":!*lock.json",
]


def needed_by(checks: Checks, git: Git, commit: str, paths: Sequence[str], docs: Sequence[str]) -> Checks:
    """The checks and set-ups for a change to `paths` and `docs`."""
    graph = _Graph(checks, git, commit)
    affected = graph.affected(paths, docs) if len(checks.found.projects) > 1 else set(checks.found.projects)
    places = {(one.dir, one.ecosystem) for one in affected}

    def is_needed(check: Check) -> bool:
        if check.paths:
            return any(GitIgnoreSpec.from_lines(check.paths).match_files([*paths, *docs]))
        return not _is_known(check) or (check.dir, check.ecosystem) in places

    needed = tuple(filter(is_needed, checks.checks))
    if paths and all(check.name != "test" for check in needed):
        # No checks is not green, so the repository's own tests stand in.
        needed = tuple(one for one in checks.checks if one in needed or (one.dir == "." and not one.paths))
    used = {
        (one.dir, one.ecosystem)
        for check in needed
        if check.name == "test"
        for one in graph.started_by(check)
    }
    setups = tuple(
        _narrowed(setup, needed, used, graph)
        for setup in checks.setups
        if (setup.dir, setup.ecosystem) in used
        or any(setup.serves(check) or check.source.endswith("akefile") for check in needed)
    )
    return Checks(setups, needed, checks.lockfiles, checks.found)


def _is_known(check: Check) -> bool:
    """A Makefile, a workflow's step or an operator's command may run anything."""
    return bool(check.ecosystem) and not re.search(r"akefile$|workflows/", check.source)


def _narrowed(setup: Check, needed: Sequence[Check], used: set[tuple[str, str]], graph: "_Graph") -> Check:
    """A workspace's set-up for the members that are checked or `used`, unless a check runs in the whole of it."""
    places = {check.dir for check in needed if setup.serves(check)}
    places |= {folder for folder, ecosystem in used if ecosystem == setup.ecosystem and setup.covers(folder)}
    if not setup.only_member or setup.dir in places or not all(map(_is_known, needed)):
        return setup
    members = [one for one in graph.projects if one.ecosystem == setup.ecosystem and setup.covers(one.dir)]
    wanted = graph.used_by({one for one in members if one.dir in places}, members)
    if len(wanted) >= len(members) - 1:
        return setup
    folders = sorted({".", *(posixpath.relpath(one.dir, setup.dir) for one in wanted)})
    return replace(setup, command=f"{setup.command} {shlex.join(map(setup.only_member.format, folders))}")


def left_out(checks: Checks, paths: Sequence[str]) -> Iterator[str]:
    """A sentence for each project that holds one of these files and has no suite, or has tests that none runs."""
    for projects in dict.fromkeys(tuple(_owners(checks.found.projects, path)) for path in paths):
        if projects and projects[0].dir != "." and all(one.left_out for one in projects):
            yield f"{projects[0].dir} has no suite. {projects[0].left_out}"
        else:
            yield from (sentence for one in projects for sentence in checks.scripts_left_out(one))


def _owners(projects: Sequence[Project], path: str) -> list[Project]:
    holding = [one for one in projects if one.dir == "." or f"{path}/".startswith(f"{one.dir}/")]
    deepest = max((one.dir for one in holding), key=lambda name: (name != ".", len(name)), default=None)
    return [one for one in holding if one.dir == deepest]


@dataclass
class _Graph:
    checks: Checks
    git: Git
    commit: str

    @property
    def projects(self) -> tuple[Project, ...]:
        return self.checks.found.projects

    def affected(self, paths: Sequence[str], docs: Sequence[str]) -> set[Project]:
        found = {project for path in paths for project in self._touched(path)}
        found |= {user for path in (*paths, *docs) for user in self._pointing_at(path)}
        queue = list(found)
        for project in queue:
            users = set(self._users(project)) - found
            queue += users
            found |= users
        # A suite's command may run what lies below it, and the examples in its docs. Neither reaches its users.
        enclosing = {one for one in self.projects for inner in found if _encloses(one, inner)}
        return found | enclosing | {one for path in docs for one in self._owners(path)}

    def used_by(self, projects: set[Project], among: Sequence[Project]) -> set[Project]:
        """These, and those `among` the others that they depend on."""
        users = {one: set(self._users(one)) for one in among if one not in projects}
        while more := {one for one in users if users[one] & projects} - projects:
            projects = projects | more
        return projects

    def started_by(self, test: Check) -> Iterator[Project]:
        """The projects in other languages that a suite's files point at, and may run."""
        for user, target in self._paths if len({one.ecosystem for one in self.checks.setups}) > 1 else ():
            if (user.dir, user.ecosystem) == (test.dir, test.ecosystem):
                yield from (one for one in self._owners(target) if one.dir not in (".", user.dir))
        for project in (one for one in self.projects if one.ecosystem != test.ecosystem and one.dir != "."):
            if any(
                (user.dir, user.ecosystem) == (test.dir, test.ecosystem)
                for user in self._naming_folder(project)
            ):
                yield project

    def _touched(self, path: str) -> list[Project]:
        owners = self._owners(path)
        languages = {one.ecosystem for one in self.checks.found.suites if path in one.lockfiles}
        languages = languages or {one.name for one in [ecosystem_of(path)] if one}
        if not languages & {one.ecosystem for one in owners} and (not owners or "/" not in path):
            return list(self.projects)
        # The tests of one language may load the other's files beside them. Its linter does not.
        tested = {(check.dir, check.ecosystem) for check in self.checks.tests}
        owners = [
            one
            for one in owners
            if not languages or one.ecosystem in languages or (one.dir, one.ecosystem) in tested
        ]
        # What a workspace's root holds may serve any member, except for tests that some of them run from there.
        if belongs_to_tests(path) and any(one.dir != "." for one in self._pointing_at(path)):
            return owners
        sharing = [one for one in owners if not languages or one.ecosystem in languages]
        return [*owners, *(one for one in self.projects if any(_encloses(owner, one) for owner in sharing))]

    def _owners(self, path: str) -> list[Project]:
        return _owners(self.projects, path)

    def _users(self, project: Project) -> Iterator[Project]:
        yield from (one for one in self.projects if project.dir in one.uses)
        if project.dir == ".":
            return
        # A workspace's root names all its members, and is not for that changed by each.
        others = (one for one in self.projects if not _encloses(one, project))
        users = {*self._naming_folder(project), *self._importing(project)}
        users |= {user for user, target in self._paths if project in self._owners(target)}
        yield from users.intersection(others)

    def _importing(self, project: Project) -> Iterator[Project]:
        names = "|".join(map(_escaped, project.names))
        pattern = rf"""(from|import|require|extends)["':( ]+({names})(["'/. ]|$)"""
        for path, _ in self._grep(pattern) if names else ():
            yield from (one for one in self._owners(path) if one.ecosystem == project.ecosystem)

    def _naming_folder(self, project: Project) -> Iterator[Project]:
        """As a part of a path that is put together, or as a path from the repository's root."""
        last, whole = _escaped(PurePosixPath(project.dir).name), _escaped(project.dir)
        for path, _ in self._grep(rf"""(/ *|["']\.\.["'], *|(join|resolve)\(.*, *)["']{last}["'/]"""):
            yield from self._owners(path)
        for path, _ in self._grep(rf"""["' =](\./)?{whole}[/ ]"""):
            yield from (
                one for one in self._owners(path) if one.dir == "." and _is_its_file(path, one, self.checks)
            )

    def _pointing_at(self, path: str) -> Iterator[Project]:
        for user, target in self._paths:
            # An import leaves out the ending.
            if target != "." and (
                PurePosixPath(path).is_relative_to(target) or path.startswith(f"{target}.")
            ):
                yield from () if PurePosixPath(user.dir).is_relative_to(target) else [user]

    @cached_property
    def _paths(self) -> set[tuple[Project, str]]:
        """Where each project's relative paths lead out of it, from the file or from the project's folder."""
        found = set()
        for path, text in self._grep(r"(\.\./)+[[:alnum:]_][[:alnum:]_./@-]*"):
            for user in self._owners(path):
                starts = (posixpath.dirname(path), user.dir)
                targets = (posixpath.normpath(posixpath.join(start, text)) for start in starts)
                found |= {
                    (user, one)
                    for one in targets
                    if user not in self._owners(one) and not one.startswith("..")
                }
        return found

    def _grep(self, pattern: str) -> list[tuple[str, str]]:
        words = ("grep", "-I", "-z", "-o", "-E", "-e", pattern, self.commit, "--", *_SEARCHED)
        done = self.git.sealed().attempt(*words)
        if done.code > 1:
            raise GitError(words, done)
        return re.findall(rf"(?m)^{self.commit}:([^\0]*)\0(.*)$", done.out)


def _encloses(outer: Project, inner: Project) -> bool:
    return (
        outer != inner
        and outer.ecosystem == inner.ecosystem
        and PurePosixPath(inner.dir).is_relative_to(outer.dir)
    )


def _is_its_file(path: str, project: Project, checks: Checks) -> bool:
    """Two projects may share the root."""
    ecosystem = ecosystem_of(path)
    owners = {one.ecosystem for one in checks.found.suites if path in one.lockfiles}
    return project.ecosystem in (owners or {ecosystem.name if ecosystem else project.ecosystem})


def _escaped(text: str) -> str:
    return re.sub(r"([.^$*+?()[{|\\])", r"\\\1", text)
