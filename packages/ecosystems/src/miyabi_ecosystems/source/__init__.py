"""Read source code as tests, assertions and names: one module for each language, listed in `table`."""
