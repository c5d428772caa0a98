"""Go."""

from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEM = Ecosystem(name="go", endings=(".go",), compiles=True)
