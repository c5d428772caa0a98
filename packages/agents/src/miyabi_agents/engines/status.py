"""What `doctor` can learn of an engine without spending anything."""

from dataclasses import dataclass
from pathlib import Path

from miyabi_agents.config import EngineSettings
from miyabi_agents.engines.choice import resolve
from miyabi_agents.sandbox import Runner


@dataclass(frozen=True)
class EngineStatus:
    """`version` and `logged_in` are None where they cannot be told. `fix` says how to log in."""

    name: str
    program: str
    version: str | None = None
    logged_in: bool | None = None
    fix: str | None = None


def probe(settings: EngineSettings, runner: Runner, root: Path) -> EngineStatus:
    """Raises what `open_engine` raises."""
    settings = resolve(settings, runner, root)
    return EngineStatus(str(settings.name), (settings.command or settings.ask)[0])
