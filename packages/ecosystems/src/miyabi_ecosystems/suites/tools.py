"""The programs that a suite needs before its own set-up, and the shell commands that get each."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.suites.model import Version

TOOLS = ".miyabi-tools"


@dataclass(frozen=True)
class Tool:
    """`ways` are commands that find or install the tool, tried in order. `bin` starts at the repository's root.

    `after` runs once the tool is there.
    """

    name: str
    ways: tuple[str, ...]
    version: Version | None = None
    bin: tuple[str, ...] = ()
    after: str = ""

    @property
    def script(self) -> str:
        asked = f" {self.version.wanted}, which {self.version.source} asks for" if self.version else ""
        message = shlex.quote(f"Could not get {self.name}{asked}.")
        # In a subshell, since the shell would remember where it found a program before ours was installed.
        ways = " ||\n  ".join(self.ways)
        return f"({ways}) ||\n  {{ echo {message} >&2; exit 1; }}\n{self.after}".rstrip()


def home(name: str, version: str = "") -> str:
    """Each version has a folder of its own, since two suites may ask for different ones."""
    return f"{TOOLS}/{name}-{version}" if version else f"{TOOLS}/{name}"


def pinned(folder: Folder, tool: str, files: Mapping[str, str]) -> Version | None:
    """The nearest pin at or above `folder`. `files` maps names to patterns whose last group is the version."""
    for place in folder.upwards():
        for name, pattern in files.items():
            if found := re.search(pattern, place.text(name)):
                return Version(tool=tool, wanted=found[found.lastindex or 0], source=place.path(name))
    return None


def version_managers(names: str, version: str) -> dict[str, str]:
    """For `pinned`: how asdf and mise pin the tool whose names match `names`."""
    mise = rf"""(?m)^(?:{names})\s*=\s*\[?\s*["']({version})"""
    return {".tool-versions": rf"(?m)^(?:{names})\s+({version})", "mise.toml": mise, ".mise.toml": mise}
