"""Read what already exists, offline: a repository's toolchain, its TODO comments and Node-RED exports.

Nothing here opens a socket or writes to what it reads. Bad input is a `MiyabiError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miyabi_discover.flows.diagram import mermaid
    from miyabi_discover.flows.inventory import read_flows
    from miyabi_discover.flows.model import Finding, Inventory
    from miyabi_discover.secrets import redact
    from miyabi_discover.todos.files import is_versioned
    from miyabi_discover.todos.model import Skipped, Todo, TodoScan
    from miyabi_discover.todos.scan import find_todos
    from miyabi_discover.toolchain import find_toolchain
    from miyabi_discover.toolchain.model import Found, Suite, Toolchain, Version

__all__ = [
    "Finding",
    "Found",
    "Inventory",
    "Skipped",
    "Suite",
    "Todo",
    "TodoScan",
    "Toolchain",
    "Version",
    "find_todos",
    "find_toolchain",
    "is_versioned",
    "mermaid",
    "read_flows",
    "redact",
]

# Each reader is imported when it is first named, so that no command pays for the other two.
_HOMES = {
    "flows.diagram": ("mermaid",),
    "flows.inventory": ("read_flows",),
    "flows.model": ("Finding", "Inventory"),
    "secrets": ("redact",),
    "todos.files": ("is_versioned",),
    "todos.model": ("Skipped", "Todo", "TodoScan"),
    "todos.scan": ("find_todos",),
    "toolchain": ("Found", "Suite", "Toolchain", "Version", "find_toolchain"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
