"""The lifecycle that takes an issue to a proven pull request, and its seven agents.

Failures are `miyabi_contract.MiyabiError`. Names load on first use: reading the configuration should not cost
the whole pipeline's imports.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from miyabi_agents.auto import AutoOptions, AutoSummary, work_backlog
    from miyabi_agents.config import Config, load_config
    from miyabi_agents.engines import Engine
    from miyabi_agents.gate import Verdict
    from miyabi_agents.lifecycle import next_step
    from miyabi_agents.project import Project
    from miyabi_agents.runner import RunResult, work
    from miyabi_agents.sandbox import Sandbox
else:

    def __getattr__(name: str) -> object:
        homes = ("config", "sandbox", "engines", "gate", "project", "lifecycle", "runner", "auto")
        for module in homes if name in __all__ else ():
            if name in (found := vars(import_module(f"{__name__}.{module}"))):
                return found[name]
        raise AttributeError(name)


__all__ = [
    "AutoOptions",
    "AutoSummary",
    "Config",
    "Engine",
    "Project",
    "RunResult",
    "Sandbox",
    "Verdict",
    "load_config",
    "next_step",
    "work",
    "work_backlog",
]
