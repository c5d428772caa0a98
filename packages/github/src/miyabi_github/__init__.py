"""Issues and pull requests on GitHub, Gitea or an embedded local forge, behind one protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from miyabi_github.forge import Forge, Selection
from miyabi_github.limits import BODY_LIMIT, TITLE_LIMIT
from miyabi_github.local.forge import LocalForge
from miyabi_github.local.issues import NewIssue
from miyabi_github.models import (
    Check,
    CheckState,
    Comment,
    Edit,
    ForgeKind,
    GitRemote,
    Issue,
    Label,
    LabelEvent,
    Overview,
    PullRequest,
    PullSummary,
    Repository,
    Review,
    ReviewComment,
    User,
)

if TYPE_CHECKING:
    from miyabi_github.hosted.gitea import Gitea
    from miyabi_github.hosted.github import GitHub
    from miyabi_github.http.routes import open_client
    from miyabi_github.http.transport import Transport

_LAZY = {
    "GitHub": "hosted.github",
    "Gitea": "hosted.gitea",
    "Transport": "http.transport",
    "open_client": "http.routes",
}

__all__ = [
    "BODY_LIMIT",
    "TITLE_LIMIT",
    "Check",
    "CheckState",
    "Comment",
    "Edit",
    "Forge",
    "ForgeKind",
    "GitHub",
    "GitRemote",
    "Gitea",
    "Issue",
    "Label",
    "LabelEvent",
    "LocalForge",
    "NewIssue",
    "Overview",
    "PullRequest",
    "PullSummary",
    "Repository",
    "Review",
    "ReviewComment",
    "Selection",
    "Transport",
    "User",
    "open_client",
]


def __getattr__(name: str) -> Any:
    """These need httpx, which the local forge should not pay for."""
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
