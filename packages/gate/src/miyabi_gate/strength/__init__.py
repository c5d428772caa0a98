"""What the tests notice: hunks undone, mutants, and source that looks up its answers."""
