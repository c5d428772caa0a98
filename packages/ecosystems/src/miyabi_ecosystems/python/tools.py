"""Get the Python that a project asks for, and its package manager."""

import re
import shlex
from dataclasses import replace

from miyabi_ecosystems.python.setup import PYPROJECT, manager
from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.model import Toolchain, Version
from miyabi_ecosystems.suites.tools import Tool, home, pinned, version_managers

_NUMBER = r"3\.\d+(?:\.\d+)?"
_PINS = {".python-version": rf"(?m)^\s*(?:c?python-?)?({_NUMBER})", **version_managers("python", _NUMBER)}
# Any `python3` still in use is this new, so a project that asks for no more needs no check.
_OLDEST = 9


def python_tools(folder: Folder, chain: Toolchain) -> list[Tool]:
    program = manager(folder)
    version = pinned(folder, "python", _PINS) or _required(folder)
    tools = [_python(folder, version, program)] if version else []
    if program:
        tools.append(_from_pypi(folder, program, f"{program} --version >/dev/null 2>&1"))
    elif (
        not chain.setup and chain.test and "-m pytest" in chain.test.command and (version or chain.lockfiles)
    ):
        # First on PATH, since the tests run with the `python3` that has it.
        pytest = _from_pypi(folder, "pytest", "python3 -c 'import pytest' 2>/dev/null")
        tools = [replace(one, bin=(*pytest.bin, *one.bin)) for one in (*tools, pytest)]
    return tools


def _required(folder: Folder) -> Version | None:
    project = folder.table(PYPROJECT)
    spelled = re.search(r"""python_requires\s*=\s*["']([^"']+)""", folder.text("setup.py"))
    for source, wanted in (
        (PYPROJECT, at(project, "project").get("requires-python")),
        (PYPROJECT, at(project, "tool", "poetry", "dependencies").get("python")),
        ("setup.cfg", at(folder.ini("setup.cfg"), "options").get("python_requires")),
        ("setup.py", spelled and spelled[1]),
    ):
        if isinstance(wanted, str) and re.fullmatch(r"[\w.*,<>=!~^| ]+", wanted):
            return Version(tool="python", wanted=wanted, source=folder.path(source))
    return None


def _minors(wanted: str) -> tuple[int, int | None]:
    """The oldest and newest minor version of Python 3 that a pin or a range allows."""
    low, high = 0, None
    for sign, digits, patch in re.findall(
        r"([<>=!~^]{0,3}) {0,8}(?<![\d.])3\.(\d+)(\.[\d*]+)?", wanted.split("|")[-1]
    ):
        minor = int(digits)
        if sign in ("", "==", "===", "~") or (sign == "~=" and patch):
            low, high = minor, minor
        elif sign in (">", ">=", "^", "~="):
            low = minor
        elif sign in ("<", "<="):
            high = minor - 1 if sign == "<" and patch in ("", ".0") else minor
    return low, high


def _python(folder: Folder, version: Version, program: str | None) -> Tool:
    low, high = _minors(version.wanted)
    if low <= _OLDEST and high is None:
        return Tool("python", (), version)
    chosen = f"3.{high or low}"
    test = f"== {low}" if low == high else f">= {low}" if high is None else f"in range({low}, {high + 1})"
    own, uv = home("python", chosen), home("uv")
    place = shlex.quote(folder.way_to(own))
    get_uv = _install("uv", folder.way_to(uv))
    if version.source.endswith(".python-version"):
        # From another folder, where pyenv does not see the pin that it cannot meet.
        get_uv = "cd / && " + _install("uv", f'"$OLDPWD"/{folder.way_to(uv)}')
    ways = (
        f"python3 -c 'import sys; assert sys.version_info.minor {test}' 2>/dev/null",
        # pyenv's shims refuse a version that is installed but not selected.
        f"PYENV_VERSION={chosen} python{chosen} -m venv {place} 2>/dev/null",
        f"{{ command -v uv >/dev/null || ({get_uv}) &&\n    uv venv --seed --python {chosen} {place}; }}",
    )
    # uv would choose again, and by the patch number.
    after = 'export UV_PYTHON="$(command -v python3)"' if program == "uv" else ""
    return Tool("python", ways, version, (f"{own}/bin", f"{uv}/bin"), after)


def _from_pypi(folder: Folder, name: str, probe: str) -> Tool:
    return Tool(
        name, (probe, f"{{ {_install(name, folder.way_to(home(name)))}; }}"), bin=(f"{home(name)}/bin",)
    )


def _install(name: str, place: str) -> str:
    # PDM does not start with the newest releases of its own dependencies.
    requirement = "'pdm[locked]'" if name == "pdm" else name
    return f"python3 -m venv {place} && {place}/bin/pip install -q {requirement}"
