"""What a program tells the server about itself."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import click

from miyabi_contract import Sink

Json = dict[str, Any]


class Exit(NamedTuple):
    """How a command ended. Output that is a JSON object becomes the result's structured content."""

    code: int
    output: str


Dispatch = Callable[[list[str], Future[str], Sink], Exit]
"""Runs one command line, on a thread of its own, until it ends or the future gives a reason to stop."""


@dataclass(frozen=True)
class Traits:
    """What click cannot say about a command. The defaults assume the worst.

    `writes` takes the arguments under their click names, and is None for a command that never writes.
    `output` gives the JSON Schema of all that the command prints, failures included.
    """

    writes: Callable[[Mapping[str, Any]], bool] | None = lambda arguments: True
    destructive: bool = True
    idempotent: bool = False
    open_world: bool = True
    output: Callable[[], Json] | None = None


@dataclass(frozen=True)
class Document:
    """A text served as a resource."""

    uri: str
    name: str
    description: str
    text: str
    mime_type: str = "text/markdown"


@dataclass(frozen=True)
class Program:
    """`traits` takes a command's path, such as `issue list`. `hidden` names paths and flags to leave out."""

    name: str
    version: str
    root: click.Group
    dispatch: Dispatch
    traits: Callable[[str, click.Command], Traits] = lambda path, command: Traits()
    hidden: Collection[str] = ()
    documents: Sequence[Document] = ()
    instructions: str | None = None
