"""Dry runs. Every writer asks before it writes, so no command can forget the flag."""

from dataclasses import dataclass, field
from typing import Any, Literal

from miyabi_contract.model import Model, omitted


class Planned(Model):
    """One thing that a dry run held back: a request, a push, a file, an engine call or a command."""

    kind: Literal["request", "push", "file", "engine", "command"]
    method: str | None = omitted()
    path: str | None = omitted()
    body: Any = omitted()
    summary: str | None = omitted()


class Plannable(Model):
    """The base of a writing command's result. Both fields appear only after a dry run."""

    dry_run: bool | None = omitted()
    planned: tuple[Planned, ...] | None = omitted()


@dataclass(frozen=True)
class Writes:
    dry_run: bool = False
    planned: list[Planned] = field(default_factory=list)

    def allow(self, write: Planned) -> bool:
        """Whether to go ahead. A dry run notes the write and answers no."""
        if self.dry_run:
            self.planned.append(write)
        return not self.dry_run
