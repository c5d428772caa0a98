"""The agents: one module for each, and one function for each step of the lifecycle."""
