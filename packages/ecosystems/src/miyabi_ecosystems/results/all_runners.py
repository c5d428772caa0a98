"""Every runner that reports per test, and the module that installs its hook and reads its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from miyabi_ecosystems.go import runners as go
from miyabi_ecosystems.node import runners as node
from miyabi_ecosystems.python import runners as python
from miyabi_ecosystems.results.cases import Case, Invocation
from miyabi_ecosystems.rust import runners as cargo


class Toolchain(Protocol):
    __name__: str

    def cases_in(self, path: str, text: str) -> list[Case]:
        """Cases that select the tests of a file which no run has listed yet."""

    def install(self, folder: Path, env: Mapping[str, str], only: Sequence[Case] | None) -> dict[str, str]:
        """Write the hooks into `folder`, and return the variables that lead to them."""

    def read(self, text: str, root: Path) -> Invocation:
        """Read one report, less its first line, which names the runner. The text is untrusted."""


RUNNERS: dict[str, Toolchain] = {
    "ava": node,
    "cargo": cargo,
    "go": go,
    "jest": node,
    "mocha": node,
    "node:test": node,
    "pytest": python,
    "tap": node,
    "unittest": python,
    "vitest": node,
}
