"""What the gate works with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from miyabi_gate.settings import GateConfig
from miyabi_workspace import Mirror, Runner


@dataclass(frozen=True)
class Bench:
    """`cache` is one repository's folder, outside its checkout. `report` takes one-line progress messages."""

    mirror: Mirror
    runner: Runner
    config: GateConfig
    cache: Path
    report: Callable[[str], None]
