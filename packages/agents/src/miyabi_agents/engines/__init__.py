"""The coding agents that Miyabi can drive."""

from miyabi_agents.engines.seam import Answer, Engine, EngineError, Reply, Role, Task

__all__ = ["Answer", "Engine", "EngineError", "Reply", "Role", "Task"]
