"""One module a command. Each parses, calls one function and returns its result."""
