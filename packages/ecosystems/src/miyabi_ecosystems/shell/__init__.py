"""Shell scripts."""

from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEM = Ecosystem(name="shell", endings=(".sh", ".bash"))
