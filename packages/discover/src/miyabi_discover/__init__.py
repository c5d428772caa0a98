"""Read what already exists, offline: a repository's toolchain, its TODO comments and Node-RED exports.

Nothing here opens a socket or writes a file. Bad input is a `MiyabiError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miyabi_discover.toolchain import Found, Toolchain, find_toolchain

__all__ = ["Found", "Toolchain", "find_toolchain"]

# Each reader is imported when it is first named, so that no command pays for the other two.
_HOMES = {"toolchain": ("Found", "Toolchain", "find_toolchain")}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
