"""Where engines and checks run."""

from miyabi_agents.sandbox.environment import without_secrets
from miyabi_agents.sandbox.runner import Pipes, Runner, Unconfined, open_runner
from miyabi_agents.sandbox.seam import Access, Sandbox

__all__ = ["Access", "Pipes", "Runner", "Sandbox", "Unconfined", "open_runner", "without_secrets"]
