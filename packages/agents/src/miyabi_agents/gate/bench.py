"""What the gate works with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from miyabi_agents.config import Config
from miyabi_agents.sandbox import Runner
from miyabi_agents.workspace import Mirror


@dataclass(frozen=True)
class Bench:
    """`cache` is one repository's folder, outside its checkout. `report` takes one-line progress messages."""

    mirror: Mirror
    runner: Runner
    config: Config
    cache: Path
    report: Callable[[str], None]
