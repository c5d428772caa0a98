"""A Python project's linter and type checker, with the arguments that it gives them."""

import re
from typing import NamedTuple

from miyabi_ecosystems.python.pins import hook_arguments, hook_source, mypy_hook_flags, written_arguments
from miyabi_ecosystems.python.setup import PYPROJECT, Needs
from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.tools import TOOLS


class Check(NamedTuple):
    """`words` follow the interpreter's name. `tool` is the distribution that they need."""

    tool: str | None
    words: str
    source: str


def configured(folder: Folder, tool: str, *files: str, sections: dict[str, str] | None = None) -> str | None:
    """The file that holds a tool's settings: one of its own, pyproject.toml, or a section of a shared one."""
    if own := folder.first(*files):
        return own
    if tool in at(folder.table(PYPROJECT), "tool"):
        return PYPROJECT
    return next((name for name, title in (sections or {}).items() if title in folder.ini(name)), None)


def lint_check(folder: Folder) -> Check | None:
    ruff = configured(folder, "ruff", ".ruff.toml", "ruff.toml")
    flake8 = configured(folder, "flake8", ".flake8", sections={"setup.cfg": "flake8", "tox.ini": "flake8"})
    # Ruff's settings may be there for its formatter alone.
    written = written_arguments(folder, "ruff check")
    only_formats = hook_source(folder, "flake8") and not hook_source(folder, "ruff") and written is None
    if source := not only_formats and (ruff or hook_source(folder, "ruff")):
        arguments = written or f"{hook_arguments(folder, 'ruff')} ."
        # A project's `fix = true` would have the check rewrite the code that it is to judge.
        fixes = re.search(r"(?m)^fix *= *true", folder.text(source))
        return Check("ruff", f"-m ruff check{' --no-fix' if fixes else ''}{arguments}", source)
    if source := flake8 or hook_source(folder, "flake8"):
        arguments = written_arguments(folder, "flake8") or hook_arguments(folder, "flake8")
        # On the command line the flag would replace the project's own list, so it is given only if there is none.
        listed = "extend-exclude" in (folder.text(source) + arguments).replace("_", "-")
        return Check(
            "flake8", "-m flake8" + ("" if listed else f" --extend-exclude=.venv,{TOOLS}") + arguments, source
        )
    return None


def types_check(folder: Folder, needs: Needs) -> Check | None:
    if source := configured(folder, "mypy", "mypy.ini", ".mypy.ini", sections={"setup.cfg": "mypy"}):
        if (arguments := written_arguments(folder, "mypy")) is not None:
            return Check("mypy", f"-m mypy{arguments}", source)
        settings = at(folder.table(source), "tool", "mypy") or at(folder.ini(source), "mypy")
        target = " src" if folder.glob("src/*.py", "src/*/*.py") else " ."
        names_targets = settings.keys() & {"files", "packages", "modules"}
        flags = "" if "mypy" in needs.names() else mypy_hook_flags(folder)
        return Check("mypy", f"-m mypy{flags}" + ("" if names_targets else target), source)
    if source := configured(folder, "pyright", "pyrightconfig.json"):
        return Check("pyright", "-m pyright", source)
    return None
