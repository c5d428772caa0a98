"""Where engines and checks run."""

from miyabi_agents.sandbox.environment import allowed, without_secrets
from miyabi_agents.sandbox.runner import Pipes, Runner, Unconfined, open_runner, without_colour
from miyabi_agents.sandbox.seam import Access, Sandbox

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
