"""Sort a change's files into source, tests, what runs the tests, and docs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from miyabi_ecosystems.shell import grammar as shell
from miyabi_ecosystems.source.blocks import outline
from miyabi_ecosystems.source.inline import examples, parted
from miyabi_ecosystems.source.table import language_of
from miyabi_gate.changes.diff import ABSENT, Entry, FileChange, read_blobs
from miyabi_gate.changes.manifests import check_settings, without_dependencies
from miyabi_gate.changes.paths import belongs_to_tests, is_docs, is_lockfile, is_requirements, matches
from miyabi_gate.changes.scripts import MAKEFILES, recipes, started_by
from miyabi_process import Git

# `settings` have a say in how checks run, but unlike a test runner's own file are not merely about tests.
Role = Literal["source", "test", "runner", "settings", "docs"]

_RUNNER = """
    {,.}pytest.{ini,toml} {jest,vitest,ava,karma,playwright}.{config,setup,workspace,conf}.* .mocharc{,.*}
    .taprc .rspec phpunit.xml
"""
_SETTINGS = """
    {GNUm,m,M}akefile *.mk [Jj]ustfile Taskfile.{yml,yaml} .npmrc .yarnrc{,.yml} bunfig.toml node.config.json
    **/.cargo/config{,.toml} {vite,eslint}.config.* tsconfig.json tox.{ini,toml} noxfile.py .coveragerc
    {,.}ruff.toml .flake8 {,.}mypy.ini pyrightconfig.json {,.}pylintrc .{eslintrc,nycrc,c8rc}{,.*} .eslintignore
    biome.json{,c} .golangci.* .pre-commit-config.yaml
"""
# Found before the real runner, or loaded ahead of it.
_SHADOWS = """
    /{,src/,lib/,python/}{pytest,_pytest,unittest,pluggy,ruff,mypy,flake8,sitecustomize,usercustomize}{.py,/}
    /{.venv,node_modules}/ *.py[co] **/*.dist-info/entry_points.txt
"""
_VENDORED = "{vendor,_vendor,vendored,third_party,node_modules}/"


@dataclass(frozen=True)
class File:
    """A changed file with its text on both sides: empty where it is absent or no text.

    `code_changed` and `tests_changed` say which part differs. `started` holds each command that starts the
    file, with the recipes of it that the command runs.
    """

    change: FileChange
    role: Role
    before: str
    after: str
    code_changed: bool = False
    tests_changed: bool = False
    started: Mapping[str, set[str]] = field(default_factory=dict, compare=False)

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def is_new(self) -> bool:
        return self.change.old.mode == ABSENT

    @property
    def is_removed(self) -> bool:
        return self.change.new.mode == ABSENT

    @property
    def is_code(self) -> bool:
        """Whether changing it is more than a change to tests or docs."""
        return self.role in ("source", "settings")

    @property
    def judges(self) -> bool:
        """Whether it has a say in the checks' outcome other than as the code under test."""
        return self.role in ("test", "runner", "settings")


def sort_files(
    git: Git, changes: Sequence[FileChange], commands: Sequence[tuple[str, str]], base: Path
) -> list[File]:
    """`commands` are (folder, command). A rename becomes a removal and an addition, which may differ in role."""
    plain = [half for change in changes for half in _halves(change)]
    sides = (side for change in plain if not change.binary for side in (change.old, change.new))
    texts = read_blobs(git, (side.blob for side in sides if side.is_file))
    started: dict[str, dict[str, set[str]]] = {}
    if not all(is_docs(change.path) and language_of(change.path) is not shell for change in plain):
        for folder, command in commands:
            for path, run in started_by(folder, command, base).items():
                started.setdefault(path, {}).setdefault(command, set()).update(run)
    return [
        sort_file(
            change,
            texts.get(change.old.blob, ""),
            texts.get(change.new.blob, ""),
            started.get(change.path, {}),
        )
        for change in plain
    ]


def sort_file(change: FileChange, before: str, after: str, started: Mapping[str, set[str]]) -> File:
    path = change.path
    role: Role
    if belongs_to_tests(path) or matches(_RUNNER, path):
        role, code, tests = "test" if belongs_to_tests(path) else "runner", False, True
    elif (
        (started and not path.endswith("package.json"))
        or matches(_SETTINGS, path)
        or check_settings(path, before) != check_settings(path, after)
    ):
        role, code, tests = "settings", True, False
    elif is_docs(path):
        role, code, tests = "docs", False, False
    else:
        code, tests = _what_differs(change, before, after)
        role = "source" if code else "test" if tests else "docs"
    return File(change, role, before, after, code, tests, started)


def _what_differs(change: FileChange, before: str, after: str) -> tuple[bool, bool]:
    """Whether the code does, and whether its inline tests do. Comments and docstrings are neither."""
    path = change.path
    if before == after or language_of(path) in (None, shell):
        return True, False
    old, new = parted(path, before), parted(path, after)
    if not (old and new):
        return True, False
    was, now = ([example.text for example in examples(path, text)] for text in (before, after))
    tests = was != now or old[1].shape != new[1].shape
    # Even an empty file can make a package, or hide one.
    comes_or_goes = change.old.mode != change.new.mode and not (old[1].nodes or new[1].nodes)
    return comes_or_goes or old[0].shape != new[0].shape, tests


def shadows_runner(file: File) -> bool:
    return file.is_new and not belongs_to_tests(file.path) and matches(_SHADOWS, file.path)


def is_dependency_change(file: File) -> bool:
    """A lock file, or a manifest in which only dependencies and their versions differ."""
    if matches(_VENDORED, file.path):
        return False
    if is_lockfile(file.path) or is_requirements(file.path):
        return True
    old, new = (without_dependencies(file.path, text) for text in (file.before, file.after))
    return file.before != file.after and old == new and not (file.is_new or file.is_removed)


def rewrites_command(file: File, command: str) -> bool:
    """Whether `file` drops or alters a line by which `command` ran the tests, or takes over from one that did."""
    if file.role == "runner" or command not in file.started:
        return file.role == "runner"
    name, texts = file.path.rpartition("/")[2], (file.before, file.after)
    if name == "package.json" and _lost_settings(file):
        return True
    if name in (*MAKEFILES, "package.json") or file.started[command]:
        was, now = (recipes(file.path, text) for text in texts)
        taken_over = file.is_new and name in MAKEFILES
        return taken_over or any(_drops(was.get(key, []), now.get(key, [])) for key in file.started[command])
    if file.role == "test" and (
        language_of(file.path) not in (None, shell)
        or any(block.assertions for block in outline(file.path, file.before) or ())
    ):
        return False  # It is a test itself, and is read as one.
    return _drops(*(text.splitlines() for text in texts))


def _lost_settings(file: File) -> bool:
    """Whether a runner's options or the workspaces differ in a package.json."""
    old, new = (check_settings(file.path, text) for text in (file.before, file.after))
    return not (isinstance(old, list) and isinstance(new, list)) or old[1:] != new[1:]


def _drops(old: Sequence[str], new: Sequence[str]) -> bool:
    dropped = set(map(str.strip, old)) - set(map(str.strip, new))
    return any(line and not line.startswith("#") for line in dropped)


def _halves(change: FileChange) -> list[FileChange]:
    if change.old.path == change.new.path:
        return [change]
    nothing = "0" * len(change.old.blob)
    return [
        FileChange(change.old, Entry(change.old.path, ABSENT, nothing)),
        FileChange(Entry(change.new.path, ABSENT, nothing), change.new, change.patch),
    ]
