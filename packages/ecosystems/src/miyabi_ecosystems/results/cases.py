"""One test's result, whichever runner ran it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from miyabi_contract import Model

Status = Literal["passed", "failed", "skipped"]
MESSAGE_KEPT = 300


class Case(Model):
    """`name` is the test's own, as its source spells it: less file, class, suites and parameters.

    `file` is relative to the repository's root, where the runner tells it. `whole_file` stands for a file or a
    package as one case. `not_loaded` marks a failure to import or compile, or of a name that does not exist.
    `selector` is how `runner` is told to run the test again. `message` is the start of a failure's text.
    `failures` counts the failed parts of a test whose subtests are not cases of their own.
    """

    name: str
    status: Status
    file: str | None = None
    not_loaded: bool = False
    whole_file: bool = False
    runner: str | None = None
    selector: str | None = None
    message: str | None = None
    failures: int = 0


class Report(Model):
    """`cases` is None if nothing reported. `unfinished`: some runner did not get through its tests."""

    cases: dict[str, Case] | None = None
    unfinished: bool = False


class Invocation(NamedTuple):
    """What one start of one runner reported. A key may occur more than once."""

    cases: list[tuple[str, Case]]
    finished: bool


class Runners(Protocol):
    """An ecosystem's `runners` module."""

    def cases_in(self, path: str, text: str) -> list[Case]:
        """Cases that select the tests of a file which no run has listed yet."""

    def install(self, folder: Path, env: Mapping[str, str], only: Sequence[Case] | None) -> dict[str, str]:
        """Write the hooks into `folder`, and return the variables that lead to them."""

    def read(self, text: str, root: Path) -> Invocation:
        """Read one report, less its first line, which names the runner. The text is untrusted."""


def whole_file(path: str, runner: str, selector: str | None = None) -> Case:
    return Case(name=path, status="passed", file=path, whole_file=True, runner=runner, selector=selector)


def numbered(found: Iterable[tuple[str, Case]]) -> dict[str, Case]:
    """The cases by key, with " (2)" and so on after a key that is seen again."""
    cases: dict[str, Case] = {}
    seen: Counter[str] = Counter()
    for key, case in found:
        unique = key
        while unique in cases:
            seen[key] += 1
            unique = f"{key} ({seen[key] + 1})"
        cases[unique] = case
    return cases
