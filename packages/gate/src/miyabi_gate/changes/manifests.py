"""The parts of a manifest: what configures the checks, and what lists dependencies."""

import configparser
import json
import tomllib
from typing import Any

_PYPROJECT_TOOLS = ("pytest", "tox", "coverage", "ruff", "mypy", "pyright", "pylint", "poe")
_PACKAGE_KEYS = ("scripts", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "workspaces")
_CARGO_KEYS = ("test", "tests", "doctest", "autotests", "harness")
_DEPENDENCY_KEYS = {"requires", "require", "require-dev", "overrides", "resolutions", "catalog", "catalogs"}
_DEPENDENCY_KEYS |= {
    "packages",
    "dev-packages",
    "dependency-groups",
    "packagemanager",
    "peerdependenciesmeta",
}
_DEPENDENCY_KEYS |= {"install_requires", "tests_require", "setup_requires", "options.extras_require"}
_UNREADABLE = (ValueError, AttributeError, TypeError, RecursionError, configparser.Error)


def check_settings(path: str, text: str) -> object:
    """The part of a manifest that configures checks."""
    name = path.rpartition("/")[2]
    try:
        data = _load(name, text) or {}
        if name == "pyproject.toml":
            tools, entry_points = data.get("tool", {}), data.get("project", {}).get("entry-points", {})
            return [*map(tools.get, _PYPROJECT_TOOLS), entry_points.get("pytest11")]
        if name == "Cargo.toml":
            tables = [
                data.get("package", {}),
                data.get("lib", {}),
                *data.get("bin", ()),
                *data.get("test", ()),
            ]
            return [(key, table[key]) for table in tables for key in _CARGO_KEYS if key in table]
    except _UNREADABLE:
        return text
    if name == "setup.cfg":
        return {
            key: data[key] for key in data if key.startswith(("tool:pytest", "flake8", "mypy", "coverage"))
        }
    return list(map(data.get, _PACKAGE_KEYS)) if name == "package.json" else None


def without_dependencies(path: str, text: str) -> object:
    """All else that a manifest says. Of any other file, its text."""
    name = path.rpartition("/")[2]
    if name == "go.mod":
        return _go_directives(text)
    if name == "Gemfile":
        lines = map(str.strip, text.splitlines())
        return [line for line in lines if line and not line.startswith(("gem ", "gem(", "#"))]
    if name == "pnpm-workspace.yaml":
        return _outside_catalogs(text)
    try:
        data = _load(name, text)
    except _UNREADABLE:
        return text
    # `packages` lists dependencies in a Pipfile, and elsewhere what is shipped.
    keys = _DEPENDENCY_KEYS if name == "Pipfile" else _DEPENDENCY_KEYS - {"packages"}
    return text if data is None else _pruned(data, keys if name == "composer.json" else keys - {"require"})


def _load(name: str, text: str) -> dict[str, Any] | None:
    if name in ("pyproject.toml", "Cargo.toml", "Pipfile"):
        return tomllib.loads(text)
    if name in ("package.json", "composer.json"):
        return dict(json.loads(text or "{}"))
    if name == "setup.cfg":
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    return None


def _pruned(table: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    kept = {}
    for key, value in table.items():
        if key.lower() not in keys and not key.lower().endswith("dependencies"):
            inner = _pruned(value, keys) if isinstance(value, dict) and key != "scripts" else value
            if inner != {}:
                kept[key] = inner
    return kept


def _go_directives(text: str) -> list[str]:
    kept, group = [], ""
    for line in filter(None, (line.partition("//")[0].strip() for line in text.splitlines())):
        directive = group or line.split()[0]
        group = "" if line == ")" else directive if line.endswith("(") else group
        if directive not in ("require", "exclude", "toolchain", "go"):
            kept.append(line)
    return kept


def _outside_catalogs(text: str) -> list[str]:
    kept, key = [], ""
    for line in filter(str.strip, text.splitlines()):
        key = line.partition(":")[0] if line[0].isalpha() else key
        if key not in ("catalog", "catalogs", "overrides"):
            kept.append(line)
    return kept
