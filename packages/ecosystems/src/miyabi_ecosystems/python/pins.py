"""The version and the arguments with which a project runs a checker through pre-commit, tox or its CI."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from miyabi_ecosystems.suites.folder import Folder, at, parse_ini, strings
from miyabi_ecosystems.suites.make import recipes
from miyabi_ecosystems.suites.workflows import read_jobs, read_steps

_PRE_COMMIT = ".pre-commit-config.yaml"
# These rewrite files, or report in a form that only a forge reads.
_NOT_FOR_US = re.compile(r"--(?:fix|unsafe-fixes|show-fixes|exit-non-zero-on-fix|output-format=|format=)")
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


def written_arguments(folder: Folder, command: str) -> str | None:
    """The plain words that follow `command` where tox, a workflow, a lint script or `make lint` first runs it."""
    pattern = rf"(?:(?:uv|poetry|pdm) run (?:--[\w-]+ )*)?(?:python3? -m )?{command}( [\w ./=,-]*)?"
    for found in filter(None, (re.fullmatch(pattern, line.strip()) for line in _written_commands(folder))):
        # A check reaches no registry from which to install stubs, and one that cannot fail is only a report.
        if not re.search(r"--(?:install-types|exit-zero|version)", found[0]):
            words = (found[1] or "").replace("-format ", "-format=").split()
            return "".join(f" {word}" for word in words if not _NOT_FOR_US.match(word))
    return None


def _written_commands(folder: Folder) -> Iterator[str]:
    sections = (section for section in parse_ini(_tox(folder)).values() if "changedir" not in section)
    commands = "\n".join(section.get("commands", "") for section in sections).replace("\\\n", " ")
    yield from re.sub(r"\{posargs:?([^{}]*)\}", r"\1", commands).splitlines()
    root = Folder(folder.repository)
    for _, _, workflow, job in read_jobs(root):
        steps = (step for step in read_steps(root, workflow, job) if step.folder.dir == folder.dir)
        yield from (line for step in steps for line in step.lines)
    for name in folder.glob("scripts/lint", "scripts/lint.sh"):
        yield from folder.text(name).splitlines()
    yield from re.split(r"&&|\n\t@?", recipes(folder, ["lint"]))


def hook_source(folder: Folder, tool: str) -> str | None:
    """pre-commit's file, from `folder`, if that is a project in which it runs the tool."""
    if not folder.existing("pyproject.toml", "setup.py", "requirements.txt"):
        return None
    return (folder.first(_PRE_COMMIT) or folder.way_to(_PRE_COMMIT)) if _hook(folder, tool) else None


def hook_arguments(folder: Folder, tool: str) -> str:
    """The hook's own, and its `exclude` and `files` as far as they name whole folders and files."""
    hook, root = _hook(folder, tool), Folder(folder.repository)
    # They are written for a run from the repository's root.
    words = [
        one.replace(f"{folder.dir}/", "") for one in strings(hook.get("args")) if not _NOT_FOR_US.match(one)
    ]
    excluded = [text for text in (hook.get("exclude"), root.table(_PRE_COMMIT).get("exclude")) if text]
    if hook and (excluded or hook.get("files")):
        names = [name for name in folder.glob("[!.]*.py", "[!.]*/**/*.py") if "node_modules/" not in name]
        taken = [name for name in names if _is_taken(folder.path(name), hook.get("files"), excluded)]
        wanted = {str(place) for name in taken for place in (name, *PurePosixPath(name).parents)}
        ways = (map(str, (*reversed(PurePosixPath(name).parents), name)) for name in set(names) - set(taken))
        if left := sorted({next(place for place in way if place not in wanted) for way in ways} - {"."}):
            words.append(f"--extend-exclude={','.join(['.venv', *(f'./{name}' for name in left)])}")
    return f" {shlex.join(words)}" if words else ""


def _is_taken(path: str, files: Any, excluded: list[Any]) -> bool:
    try:
        return bool(re.search(str(files or ""), path)) and not any(
            re.search(str(one), path) for one in excluded
        )
    except re.error:
        return True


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
        for repository in _tables(
            (folder.table(_PRE_COMMIT) or Folder(folder.repository).table(_PRE_COMMIT)).get("repos")
        )
        # Only a repository of this one tool shares its version numbers.
        if "rev" in repository and tool in str(repository.get("repo"))
        for hook in _tables(repository.get("hooks"))
    )
    return next((hook for hook in hooks if hook.get("id") in (tool, f"{tool}-check")), {})


def _tables(value: Any) -> list[dict[str, Any]]:
    return list(map(at, value)) if isinstance(value, list) else []
