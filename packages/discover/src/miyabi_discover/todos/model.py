"""What a scan for TODO comments finds."""

from typing import Literal

from pydantic import Field

from miyabi_contract import Model, omitted

Marker = Literal["FIXME", "TODO", "HACK", "XXX", "NOTE"]
PRIORITIES: dict[Marker, int] = {"FIXME": 1, "TODO": 2, "HACK": 3, "XXX": 3, "NOTE": 4}


class Todo(Model):
    """`priority` runs from 1, the most urgent, to 4. `owner` is the name in `TODO(name)`."""

    type: Marker
    description: str
    file: str
    line: int
    priority: int
    owner: str | None = omitted()
    # The description's first line: unlike the rest, it does not depend on what follows the comment.
    headline: str = Field(default="", exclude=True)


class Skipped(Model):
    """A source file that may hold a marker and was not parsed."""

    file: str
    reason: str


class TodoScan(Model):
    todos: tuple[Todo, ...]
    skipped: tuple[Skipped, ...] = ()
