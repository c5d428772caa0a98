"""The documents that are stored in refs on the remote, their transitions, and the store itself."""
