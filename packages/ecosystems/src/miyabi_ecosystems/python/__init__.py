"""Python."""

from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEM = Ecosystem(name="python", endings=(".py", ".pyi"))
