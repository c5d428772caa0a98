"""The coding agents that Miyabi can drive."""

from miyabi_agents.engines.choice import open_engine, settings_for
from miyabi_agents.engines.seam import Answer, Engine, EngineError, Reply, Role, Task
from miyabi_agents.engines.status import EngineStatus, probe

__all__ = [
    "Answer",
    "Engine",
    "EngineError",
    "EngineStatus",
    "Reply",
    "Role",
    "Task",
    "open_engine",
    "probe",
    "settings_for",
]
