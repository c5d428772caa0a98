"""What running a project leaves behind. It is no part of a change, whether or not the project ignores it."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import PurePosixPath

_FOLDERS = {
    *("__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
    *("node_modules", ".nyc_output", ".tap", ".miyabi-tools"),
}
_FILES = {".coverage", ".DS_Store", ".eslintcache", ".cc-writes"}
# Names that a project may choose for its own code too, so only a report's files give them away.
_REPORT_FOLDERS = ("coverage", "htmlcov")
_REPORT_FILES = {"lcov.info", "coverage-final.json", "clover.xml", "cobertura-coverage.xml", "prettify.js"}
_REPORT_FILES |= {"coverage-summary.json", "status.json", ".resultset.json"}


def without_litter(new: Collection[str], tracks: Callable[[str], bool]) -> set[str]:
    """The `new` files that belong to the change. A folder in which the project `tracks` anything is its own."""
    tracks = cache(tracks)
    paths = {name: PurePosixPath(name) for name in new}
    reports = {
        path.parts[0]
        for path in paths.values()
        if path.parts[0] in _REPORT_FOLDERS
        and (path.name in _REPORT_FILES or path.match("tmp/coverage-*.json"))
    }

    def is_litter(path: PurePosixPath) -> bool:
        if path.name in _FILES or path.suffix == ".pyc" or str(path) == "coverage.xml":
            return True
        return any(
            (folder.name in _FOLDERS or folder.suffix == ".egg-info" or str(folder) in reports)
            and not tracks(str(folder))
            for folder in reversed(path.parents)
        )

    return {name for name, path in paths.items() if not is_litter(path)}
