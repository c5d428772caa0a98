"""Look into a repository by relative path."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Folder:
    """A manifest that does not parse reads as empty: its own tool explains the fault when a check runs."""

    root: Path

    def existing(self, *names: str) -> list[str]:
        return [name for name in names if (self.root / name).is_file()]

    def first(self, *names: str) -> str | None:
        return next(iter(self.existing(*names)), None)

    def glob(self, *patterns: str) -> list[str]:
        inside = (pattern for pattern in patterns if not pattern.startswith("/") and ".." not in pattern)
        paths = (path for pattern in inside for path in self.root.glob(pattern) if path.is_file())
        return sorted({path.relative_to(self.root).as_posix() for path in paths})

    def members(self, patterns: Any, manifest: str) -> list[str]:
        """The manifests of a workspace's members."""
        return self.glob(*(f"{pattern.rstrip('/')}/{manifest}" for pattern in strings(patterns) if pattern))

    def text(self, name: str) -> str:
        return (self.root / name).read_text("utf-8-sig", "replace") if self.existing(name) else ""

    def table(self, name: str) -> dict[str, Any]:
        """A TOML or JSON file."""
        try:
            return at((json.loads if name.endswith(".json") else tomllib.loads)(self.text(name)))
        except ValueError:
            return {}


def at(value: Any, *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
