"""A Python project's test runner, linter and type checker."""

import re
import shlex
from typing import NamedTuple

from miyabi_discover.toolchain.folder import Folder, at
from miyabi_discover.toolchain.model import Found, Toolchain
from miyabi_discover.toolchain.python_setup import PYPROJECT, Needs, lockfiles, read_ini, read_needs, setup

_TEST_FOLDERS = ("", "test/**/", "tests/**/", "[!.]*/", "[!.]*/test*/", "src/*/", "*/*/tests/")
_TEST_FILES = [folder + name for folder in _TEST_FOLDERS for name in ("test_*.py", "*_test.py", "tests.py")]
_NEEDS_PYTEST = re.compile(r"^(?:(?:import|from) pytest|(?:async )?def test)", re.M)
_SAMPLE = 50


class _Check(NamedTuple):
    """`words` follow the interpreter's name. `tool` is the distribution that they need."""

    tool: str | None
    words: str
    source: str


def python(folder: Folder) -> Toolchain | None:
    needs = read_needs(folder)
    test, lint, types = _test(folder, needs), _lint(folder), _types(folder)
    manifests = lockfiles(folder, needs)
    if not (manifests or test or lint or types):
        return None
    install = setup(folder, needs, [check.tool for check in (test, lint, types) if check and check.tool])

    def found(check: _Check | None) -> Found | None:
        if check is None:
            return None
        if install:
            # On PATH, not just named: tests often start the project's own scripts.
            return Found(command=f'PATH="$PWD/.venv/bin:$PATH" python {check.words}', source=check.source)
        if check is not test:
            return Found(command=check.words.removeprefix("-m "), source=check.source)
        path = "PYTHONPATH=src " if folder.glob("src/*.py", "src/*/*.py") else ""
        return Found(command=f"{path}python3 {check.words}", source=check.source)

    return Toolchain(
        ecosystems=("python",),
        setup=install,
        test=found(test),
        lint=found(lint),
        types=found(types),
        lockfiles=tuple(manifests),
    )


def _configured(folder: Folder, tool: str, *files: str, sections: dict[str, str] | None = None) -> str | None:
    """The file that holds a tool's settings: one of its own, pyproject.toml, or a section of a shared one."""
    if own := folder.first(*files):
        return own
    if tool in at(folder.table(PYPROJECT), "tool"):
        return PYPROJECT
    return next((name for name, title in (sections or {}).items() if title in read_ini(folder, name)), None)


def _test(folder: Folder, needs: Needs) -> _Check | None:
    own = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
    source = _configured(folder, "pytest", *own, sections={"tox.ini": "pytest", "setup.cfg": "tool:pytest"})
    if source := source or folder.first("conftest.py", "tests/conftest.py", "test/conftest.py"):
        return _Check("pytest", "-m pytest", source)
    files = [name for name in folder.glob(*_TEST_FILES) if not name.startswith((".", "node_modules/"))]
    if not files:
        return None
    if any(name.startswith("pytest") for name in needs.names()):
        return _Check("pytest", "-m pytest", files[0])
    if "django" in folder.text("manage.py"):
        return _Check(None, "manage.py test", "manage.py")
    texts = [folder.text(name) for name in files[:_SAMPLE]]
    if any(_NEEDS_PYTEST.search(text) for text in texts) or not any("unittest" in text for text in texts):
        return _Check("pytest", "-m pytest", files[0])
    return _Check(None, _unittest(folder, files), files[0])


def _unittest(folder: Folder, files: list[str]) -> str:
    words = "-m unittest discover"
    # Discovery enters packages only, so it has to start inside a folder that is not one.
    parts = files[0].split("/")[:-1]
    parents = ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
    if start := next((name for name in parents if not folder.existing(f"{name}/__init__.py")), None):
        words += f" -s {shlex.quote(start)}"
    return words + (" -p '*_test.py'" if all(name.endswith("_test.py") for name in files) else "")


def _lint(folder: Folder) -> _Check | None:
    if source := _configured(folder, "ruff", ".ruff.toml", "ruff.toml"):
        # A project's `fix = true` would have the check rewrite the code that it is to judge.
        fixes = re.search(r"(?m)^fix *= *true", folder.text(source))
        return _Check("ruff", "-m ruff check --no-fix ." if fixes else "-m ruff check .", source)
    if source := _configured(
        folder, "flake8", ".flake8", sections={"setup.cfg": "flake8", "tox.ini": "flake8"}
    ):
        # On the command line the flag would replace the project's own list, so it is given only if there is none.
        listed = "extend-exclude" in folder.text(source).replace("_", "-")
        return _Check("flake8", "-m flake8" + ("" if listed else " --extend-exclude=.venv"), source)
    return None


def _types(folder: Folder) -> _Check | None:
    if source := _configured(folder, "mypy", "mypy.ini", ".mypy.ini", sections={"setup.cfg": "mypy"}):
        settings = at(folder.table(source), "tool", "mypy") or at(read_ini(folder, source), "mypy")
        target = " src" if folder.glob("src/*.py", "src/*/*.py") else " ."
        names_targets = settings.keys() & {"files", "packages", "modules"}
        return _Check("mypy", "-m mypy" + ("" if names_targets else target), source)
    if source := _configured(folder, "pyright", "pyrightconfig.json"):
        return _Check("pyright", "-m pyright", source)
    return None
