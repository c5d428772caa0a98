"""Sort a change's files into source, tests, what runs the tests, and docs."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from miyabi_gate.changes.diff import ABSENT, Entry, FileChange, read_blobs
from miyabi_gate.changes.paths import belongs_to_tests, is_docs
from miyabi_gate.commands import Checks
from miyabi_process import Git

# `settings` have a say in how checks run, but unlike a test runner's own file are not merely about tests.
Role = Literal["source", "test", "runner", "settings", "docs"]

_RUNNER = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|(jest|vitest|ava|karma|playwright)\.(config|setup|workspace|conf)\.\w+"
    r"|\.mocharc(\.\w+)?|\.rspec|phpunit\.xml)$"
)
_SETTINGS = re.compile(
    r"(^|/)((GNUm|m|M)akefile|[^/]+\.mk|[Jj]ustfile|Taskfile\.ya?ml|\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml"
    r"|node\.config\.json|\.cargo/config(\.toml)?|(vite|eslint)\.config\.\w+|tsconfig\.json|tox\.(ini|toml)"
    r"|noxfile\.py|\.coveragerc|\.?ruff\.toml|\.flake8|\.?mypy\.ini|pyrightconfig\.json|\.?pylintrc"
    r"|\.(eslintrc|nycrc|c8rc)(\.\w+)?|\.eslintignore|biome\.jsonc?|\.golangci\.\w+|\.pre-commit-config\.yaml)$"
)
# Found before the real runner, or loaded ahead of it.
_SHADOW = re.compile(
    r"^((src|lib|python)/)?(_?pytest|unittest|pluggy|ruff|mypy|flake8|(site|user)customize)(\.py$|/)"
    r"|^(\.venv|node_modules)/|\.py[co]$|\.dist-info/entry_points\.txt$"
)
_PYPROJECT_TOOLS = ("pytest", "tox", "coverage", "ruff", "mypy", "pyright", "pylint", "poe")
_PACKAGE_KEYS = ("scripts", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig")
_PROGRAM = re.compile(
    r"(?:^|[;&|(\t\"]|\b(?:sh|bash|source|python[\d.]*|node|tsx|ruby|perl)\b(?: -[^\smc]+)*|(?<=[\n;&])\s*\. )\s*@?"
    r"(?:\w+=\S+ )*(?=(?:\./)?([\w./-]+))",
    re.M,
)
_RECIPE = re.compile(
    r'^(?:test|check|lint|type)[\w-]*:.*(?:\n\t.*)*|"(?:pre|post)?(?:test|lint|type)[\w:-]*"\s*:.*?[^\\]"',
    re.M,
)
_INLINE = re.compile(
    r"^\s*#\[(cfg\(test\)|test)\]|import\.meta\.vitest|^class \w+\((unittest\.)?TestCase\)", re.M
)
_EXAMPLE = re.compile(r"^ *>>> .*(?:\n *(?!\"\"\"|''')\S.*)*", re.M)


@dataclass(frozen=True)
class File:
    """A changed file with its text on both sides: empty where it is absent or no text."""

    change: FileChange
    role: Role
    before: str
    after: str

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def is_new(self) -> bool:
        return self.change.old.mode == ABSENT

    @property
    def judges(self) -> bool:
        """Whether it has a say in the checks' outcome other than as the code under test."""
        return self.role in ("test", "runner", "settings")


def sort_files(git: Git, changes: Sequence[FileChange], checks: Checks, base: Path) -> list[File]:
    """A rename becomes a removal and an addition, since its two ends may differ in role."""
    plain = [half for change in changes for half in _halves(change)]
    sides = (side for change in plain if not change.binary for side in (change.old, change.new))
    texts = read_blobs(git, (side.blob for side in sides if side.is_file))
    scripts = _scripts(checks, base)
    files = []
    for change in plain:
        before, after = texts.get(change.old.blob, ""), texts.get(change.new.blob, "")
        files.append(File(change, _role(change.path, before, after, scripts), before, after))
    return files


def shadows_runner(file: File) -> bool:
    return file.is_new and not belongs_to_tests(file.path) and bool(_SHADOW.search(file.path))


def rewrites_command(file: File, command: str) -> bool:
    """Whether `file` drops or alters a line by which `command` ran the tests, or takes over from one that did."""
    name = file.path.removeprefix("GNU").lower()
    if file.role == "runner" or (name == "makefile" and file.is_new):
        return file.role == "runner" or "make" in command
    if file.role != "settings" or not (name in ("makefile", "package.json") or file.path in command):
        return False
    texts = (file.before, file.after)
    old, new = (text if file.path in command else "\n".join(_RECIPE.findall(text)) for text in texts)
    dropped = set(map(str.strip, old.splitlines())) - set(map(str.strip, new.splitlines()))
    return any(line and not line.startswith("#") for line in dropped)


def inline_tests(text: str) -> str:
    """The tests inside a source file: a test module at its end, and doctest examples."""
    start = _INLINE.search(text)
    return "\n".join([*_EXAMPLE.findall(text), text[start.start() :] if start else ""]).strip()


def _halves(change: FileChange) -> list[FileChange]:
    if change.old.path == change.new.path:
        return [change]
    nothing = "0" * len(change.old.blob)
    return [
        FileChange(change.old, Entry(change.old.path, ABSENT, nothing)),
        FileChange(Entry(change.new.path, ABSENT, nothing), change.new, change.patch),
    ]


def _scripts(checks: Checks, base: Path) -> set[str]:
    """The programs that the checks start, directly or through make or a package script."""
    text = "\n".join(check.command for check in checks.checks)
    for runner, name in (("make", "Makefile"), ("npm|pnpm|yarn|bun", "package.json")):
        if re.search(rf"\b({runner})\b", text) and (base / name).is_file():
            text = "\n".join([text, *_RECIPE.findall((base / name).read_text(errors="replace"))])
    return set(_PROGRAM.findall(text))


def _role(path: str, before: str, after: str, scripts: set[str]) -> Role:
    if belongs_to_tests(path):
        return "test"
    if _RUNNER.search(path):
        return "runner"
    if path in scripts or _SETTINGS.search(path) or _settings(path, before) != _settings(path, after):
        return "settings"
    if is_docs(path) or (path.endswith(".py") and before != after and _same_code(before, after)):
        return "docs"
    return "source"


def _settings(path: str, text: str) -> list[object]:
    """The part of a manifest that configures checks."""
    name = path.rpartition("/")[2]
    try:
        if name == "pyproject.toml":
            data = tomllib.loads(text)
            tools, entry_points = data.get("tool", {}), data.get("project", {}).get("entry-points", {})
            return [*map(tools.get, _PYPROJECT_TOOLS), entry_points.get("pytest11")]
        if name == "package.json":
            return list(map(json.loads(text or "{}").get, _PACKAGE_KEYS))
    except (ValueError, AttributeError, RecursionError):
        return [text]
    if name == "setup.cfg":
        return re.findall(r"(?ms)^\[(?:tool:pytest|flake8|mypy|coverage).*?(?=^\[|\Z)", text)
    if name == "Cargo.toml":
        return re.findall(r"(?m)^\s*(?:auto|doc)?tests?\s*=.*|^\s*harness\s*=.*", text)
    return []


def _same_code(before: str, after: str) -> bool:
    """Only comments and docstrings differ, and none of those that tools obey."""
    directive = r"#\s*(?:type:|noqa|ruff:|mypy:|pragma|pyright:|flake8:).*|^#!.*"
    if not before or not after or re.findall(directive, before) != re.findall(directive, after):
        return False
    try:
        return inline_tests(before) == inline_tests(after) and _code(before) == _code(after)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _code(text: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(tree)
