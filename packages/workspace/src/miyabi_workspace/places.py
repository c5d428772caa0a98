"""Where a repository's checkouts and caches are kept."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(git_dir: Path, env: Mapping[str, str]) -> Path:
    """Outside the checkout, where tools would find its files by looking upwards."""
    name = hashlib.sha256(bytes(git_dir / "miyabi")).hexdigest()[:12]
    return _root(env) / name


def running_folder(env: Mapping[str, str]) -> Path:
    """Where the commands of all the user's repositories tell each other what they use."""
    return _root(env) / "running"


def _root(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CACHE_HOME") or user_cache_path(), "miyabi")
