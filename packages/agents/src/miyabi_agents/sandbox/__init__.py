"""Released names that now live in `miyabi_workspace`. New code imports them from there."""

from miyabi_contract.secrets import redact as without_secrets
from miyabi_workspace import Access, Pipes, Runner, Sandbox, Unconfined, allowed, open_runner, without_colour

__all__ = [
    "Access",
    "Pipes",
    "Runner",
    "Sandbox",
    "Unconfined",
    "allowed",
    "open_runner",
    "without_colour",
    "without_secrets",
]
