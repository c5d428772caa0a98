"""The version and the arguments with which a project runs a checker through pre-commit or tox."""

import re
import shlex
from typing import Any

from miyabi_ecosystems.suites.folder import Folder, at, parse_ini, strings

_PRE_COMMIT = ".pre-commit-config.yaml"
# The `args` of mirrors-mypy, where a project gives none.
_MYPY_DEFAULTS = ["--ignore-missing-imports", "--scripts-are-modules"]


def pinned_requirements(folder: Folder, tool: str) -> list[str]:
    """The tool at its pinned version, with the plug-ins and stubs that go with it. Empty if nothing pins it."""
    if pin := re.search(rf"(?m)^(?:deps *=)?\s*{tool} *== *(\d[\w.]*)\s*(?:#.*)?$", _tox(folder)):
        return [f"{tool}=={pin[1]}"]
    hook = _hook(folder, tool)
    if version := re.fullmatch(r"v?(\d+(?:\.\d+)+)", str(hook.get("rev"))):
        more = strings(hook.get("additional_dependencies"))
        return [f"{tool}=={version[1]}", *(item for item in more if re.match(r"\w", item))]
    return []


def tox_arguments(folder: Folder, tool: str) -> str | None:
    """What follows the tool's name in the first of tox's commands that runs it, unless that needs tox itself."""
    sections = (section for section in parse_ini(_tox(folder)).values() if "changedir" not in section)
    commands = "\n".join(section.get("commands", "") for section in sections).replace("\\\n", " ")
    plain = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", commands)
    found = re.search(rf"(?m)^(?:python3? -m )?{tool}( [\w ./=,-]*)?$", plain)
    # A check reaches no registry from which to install stubs.
    if not found or "--install-types" in found[0]:
        return None
    return "".join(f" {word}" for word in (found[1] or "").split())


def mypy_hook_flags(folder: Folder) -> str:
    if not (hook := _hook(folder, "mypy")):
        return ""
    flags = strings(hook.get("args", _MYPY_DEFAULTS))
    if not hook.get("additional_dependencies"):
        flags.append("--no-site-packages")  # The hook's environment holds nothing else.
    if isinstance(left_out := hook.get("exclude"), str):
        flags += ["--exclude", left_out]
    if isinstance(files := hook.get("files"), str) and not files.startswith("(?"):
        flags += ["--exclude", rf"^(?!.*(?:{files})).*\.pyi?$"]
    return f" {shlex.join(flags)}" if flags else ""


def _tox(folder: Folder) -> str:
    embedded = at(folder.table("pyproject.toml"), "tool", "tox").get("legacy_tox_ini", "")
    return folder.text("tox.ini") or str(embedded)


def _hook(folder: Folder, tool: str) -> dict[str, Any]:
    """With the `rev` of its repository. One that is `local` has none, and runs what the project installs."""
    hooks = (
        hook | {"rev": repository["rev"]}
        for repository in _tables(folder.table(_PRE_COMMIT).get("repos"))
        # Only a repository of this one tool shares its version numbers.
        if "rev" in repository and tool in str(repository.get("repo"))
        for hook in _tables(repository.get("hooks"))
    )
    return next((hook for hook in hooks if hook.get("id") in (tool, f"{tool}-check")), {})


def _tables(value: Any) -> list[dict[str, Any]]:
    return list(map(at, value)) if isinstance(value, list) else []
