"""The parts of any manifest: what configures the checks, and what lists dependencies."""

import json
from collections.abc import Callable
from functools import cache

from miyabi_ecosystems.suites.folder import at
from miyabi_ecosystems.suites.packaging import Manifest, less_dependencies
from miyabi_ecosystems.table import WITH_SUITES


def check_settings(path: str, text: str) -> object:
    """None for any other file."""
    manifest = _manifests().get(path.rpartition("/")[2])
    return _read(manifest.settings, text) if manifest else None


def without_dependencies(path: str, text: str) -> object:
    """All else that a manifest says. Of any other file, its text."""
    manifest = _manifests().get(path.rpartition("/")[2])
    return _read(manifest.rest, text) if manifest else text


def _read(part: Callable[[str], object], text: str) -> object:
    try:
        return part(text)
    except (ValueError, TypeError, RecursionError):
        return text


@cache
def _manifests() -> dict[str, Manifest]:
    without_a_folder = {
        "Gemfile": Manifest(_less_gems),
        "composer.json": Manifest(
            lambda text: less_dependencies(at(json.loads(text)), "require", "require-dev")
        ),
    }
    return without_a_folder | {
        name: one for found in WITH_SUITES for name, one in found.packaging.manifests.items()
    }


def _less_gems(text: str) -> list[str]:
    return [
        line
        for line in map(str.strip, text.splitlines())
        if line and not line.startswith(("gem ", "gem(", "#"))
    ]
