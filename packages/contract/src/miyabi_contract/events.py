"""What long work says while it runs."""

from collections.abc import Callable
from typing import Any, Literal

from miyabi_contract.model import Model, omitted

Level = Literal["debug", "info", "warning"]


class Event(Model):
    """`event` is a stable name such as `step` or `wait`. `done` and `total` make it a measure of progress."""

    event: str
    message: str
    level: Level = "info"
    issue: int | None = omitted()
    done: int | None = omitted()
    total: int | None = omitted()
    data: dict[str, Any] | None = omitted()


Sink = Callable[[Event], None]
"""Receives events, from any thread."""


def ignore(event: Event) -> None:
    """The sink of a caller that is not listening."""
