"""Released names that now live in `miyabi_workspace`. New code imports them from there."""

from miyabi_workspace import (
    Mirror,
    RefUpdate,
    Workspace,
    check_out,
    open_mirror,
    remove_tree,
    scratch_workspace,
)

__all__ = ["Mirror", "RefUpdate", "Workspace", "check_out", "open_mirror", "remove_tree", "scratch_workspace"]
