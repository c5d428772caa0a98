"""Find the commands that set a repository up and check it."""
