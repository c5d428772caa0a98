"""What the gate works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from miyabi_gate.settings import GateConfig, SuiteConfig
from miyabi_workspace import Mirror, Runner


@dataclass(frozen=True)
class Gate:
    """`cache` is one repository's folder, outside its checkout. `report` takes one-line progress messages.

    `proposed` are an engine's suites, which stand in for discovered ones that could not be made to work.
    `ignored` lists the files that git ignores in the user's working tree, where that is at hand.
    """

    mirror: Mirror
    runner: Runner
    config: GateConfig
    cache: Path
    report: Callable[[str], None]
    proposed: tuple[SuiteConfig, ...] = ()
    ignored: Callable[[], Sequence[str]] = tuple
