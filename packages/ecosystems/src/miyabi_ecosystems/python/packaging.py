"""pip, uv, Poetry, PDM and tox."""

import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from miyabi_contract import decoded
from miyabi_ecosystems.suites.folder import at, parse_ini
from miyabi_ecosystems.suites.packaging import Fetch, Manifest, Packaging, launcher_options, less_dependencies

_TOOLS = ("pytest", "tox", "coverage", "ruff", "mypy", "pyright", "pylint", "poe")
_SECTIONS = ("tool:pytest", "flake8", "mypy", "coverage")
_REQUIRES = ("install_requires", "tests_require", "setup_requires", "options.extras_require")
_VALUED = (
    r"-[pwf]|--(with(-editable|-requirements)?|(no-|only-)?(extra|group)|package|python|project|directory|from"
    r"|env-file|(default-|extra-)?index(-url)?|find-links|resolution|exclude-newer|constraints)"
)
_IMPORT_ROOTS = ("src", "lib", "python", "*/src", "packages/*/src", "libs/*/src")


def _pyproject_settings(text: str) -> object:
    project = tomllib.loads(text)
    return [*map(at(project, "tool").get, _TOOLS), at(project, "project", "entry-points").get("pytest11")]


def _fetches(words: list[str], folder: str, root: Path) -> Iterator[Fetch]:
    match words:
        case ["uv", "run", *rest]:
            options, rest = launcher_options(rest, _VALUED)
            launcher = [
                "uv",
                "run",
                *(word for word in options if word not in ("-m", "--module", "--script")),
            ]
            yield Fetch(folder, shlex.join([*launcher, "python", "-V"]), {"UV_OFFLINE": "1"})
        case ["uvx", *rest] | ["uv", "tool", "run", *rest]:
            options, rest = launcher_options(rest, _VALUED)
            launcher = ["uv", "tool", "run", *options]
            yield Fetch(folder, shlex.join([*launcher, *rest[:1], "--version"]), {"UV_OFFLINE": "1"})
        case _:
            launcher = words[:2] if words[1:2] == ["-m"] else []
            rest = words[len(launcher) :]
    if rest and Path(rest[0]).name == "tox":
        own = rest[: rest.index("--")] if "--" in rest else rest
        yield Fetch(folder, shlex.join([*launcher, *own, "--notest"]), {"TOX_SKIP_PKG_INSTALL": "true"})


def _holds_a_copy(root: Path, installed: Sequence[str]) -> bool:
    """Of this tree's code, which would be tested in place of the next's."""
    origins = (
        path for name in installed for path in (root / name).glob("lib/*/*/*.dist-info/direct_url.json")
    )
    texts = (decoded(path.read_bytes()) for path in origins if path.is_file())
    return any(root.as_uri() in text and not re.search(r'"editable": ?true', text) for text in texts)


def _interpreters(env: Mapping[str, str]) -> dict[str, list[Path]]:
    data = Path(env.get("XDG_DATA_HOME") or Path(env.get("HOME", "/"), ".local/share"))
    return {"python": list(Path(env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python").glob("*-*"))}


def _python_path(env: Mapping[str, str], project: Path) -> dict[str, str]:
    """PYTHONPATH comes before an editable install, which would test the user's checkout instead."""
    nested = [folder for pattern in _IMPORT_ROOTS for folder in sorted(project.glob(pattern))]
    paths = [str(folder) for folder in (*nested, project) if _is_import_root(folder)]
    paths += filter(None, [env.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)} if paths else {}


def _is_import_root(folder: Path) -> bool:
    if not folder.is_dir() or (folder / "__init__.py").exists():
        return False
    names = {path.stem for path in folder.glob("*.py")}
    names |= {path.parent.name for path in folder.glob("*/__init__.py")}
    # A `types.py` in front of the standard library would break the interpreter itself.
    return bool(names or next(folder.glob("*/*/__init__.py"), None)) and not names & sys.stdlib_module_names


PACKAGING = Packaging(
    installers=r"\.venv|\b(uv|poetry|pdm)\b",
    users=r"(?<![\w.-]/)\.venv\b|\$\{?PWD\}?/\.venv\b|\./\.venv\b|\b(uv|poetry|pdm) run\b",
    manifests={
        "pyproject.toml": Manifest(
            lambda text: less_dependencies(tomllib.loads(text), "dependency-groups"), _pyproject_settings
        ),
        "setup.cfg": Manifest(
            lambda text: less_dependencies(parse_ini(text), *_REQUIRES),
            lambda text: {name: keys for name, keys in parse_ini(text).items() if name.startswith(_SECTIONS)},
        ),
        "Pipfile": Manifest(lambda text: less_dependencies(tomllib.loads(text), "packages", "dev-packages")),
    },
    fetches=_fetches,
    holds_a_copy=_holds_a_copy,
    users_own=_interpreters,
    users_environment=(
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PIP_USER",
        "PIP_TARGET",
        "PIP_PREFIX",
        "UV_SYSTEM_PYTHON",
    ),
    own_code_first=_python_path,
)
