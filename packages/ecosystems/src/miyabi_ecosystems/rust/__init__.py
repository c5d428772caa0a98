"""Rust."""

from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEM = Ecosystem(name="rust", endings=(".rs",), compiles=True)
