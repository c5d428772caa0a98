"""One test's result, whichever runner ran it."""

from typing import Literal

from miyabi_contract import Model

Status = Literal["passed", "failed", "skipped"]


class Case(Model):
    """`name` is the test's own, as its source spells it: less file, class, suites and parameters.

    `file` is relative to the repository's root, where the runner tells it. `whole_file` stands for a file or a
    package as one case. `not_loaded` marks a failure to import or compile, or of a name that does not exist.
    """

    name: str
    status: Status
    file: str | None = None
    not_loaded: bool = False
    whole_file: bool = False
