"""Issues and pull requests on GitHub, Gitea or an embedded local forge, behind one protocol."""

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

__all__ = [
    "BODY_LIMIT",
    "TITLE_LIMIT",
    "Check",
    "CheckState",
    "Comment",
    "Edit",
    "Forge",
    "ForgeKind",
    "GitRemote",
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
    "User",
]
