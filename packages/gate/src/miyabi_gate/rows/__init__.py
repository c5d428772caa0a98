"""The rows of the gate, one module each."""
