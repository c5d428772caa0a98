"""Released names that now live in `miyabi_engines`. New code imports them from there."""

from miyabi_engines import (
    Answer,
    Engine,
    EngineError,
    EngineStatus,
    Reply,
    Role,
    Task,
    open_engine,
    probe,
    settings_for,
)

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
