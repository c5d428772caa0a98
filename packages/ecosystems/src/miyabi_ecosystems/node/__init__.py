"""JavaScript and TypeScript."""

from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEM = Ecosystem(name="node", endings=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"))
