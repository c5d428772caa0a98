"""Set a checkout up and run checks in it."""
