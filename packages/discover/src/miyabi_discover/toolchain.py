"""A repository's toolchain, as `miyabi_ecosystems` finds it."""

from miyabi_ecosystems import Found, Suite, Toolchain, Version, find_toolchain

__all__ = ["Found", "Suite", "Toolchain", "Version", "find_toolchain"]
