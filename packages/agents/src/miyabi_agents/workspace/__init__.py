"""Git that is ours alone: a private mirror, and disposable checkouts of it."""

from miyabi_agents.workspace.checkout import Workspace, check_out, remove_tree, scratch_workspace
from miyabi_agents.workspace.mirror import Mirror, RefUpdate, open_mirror

__all__ = ["Mirror", "RefUpdate", "Workspace", "check_out", "open_mirror", "remove_tree", "scratch_workspace"]
