from .forge import Forge as Forge, GitRemote as GitRemote, Selection as Selection
from .hosted.gitea import Gitea as Gitea
from .hosted.github import GitHub as GitHub
from .http.routes import open_client as open_client
from .http.transport import Transport as Transport
from .limits import BODY_LIMIT as BODY_LIMIT, TITLE_LIMIT as TITLE_LIMIT
from .local.forge import LocalForge as LocalForge
from .local.issues import NewIssue as NewIssue
from .models import (
    Changes as Changes,
    Check as Check,
    CheckState as CheckState,
    Comment as Comment,
    Edit as Edit,
    ForgeKind as ForgeKind,
    Issue as Issue,
    Label as Label,
    LabelEvent as LabelEvent,
    Overview as Overview,
    PullRequest as PullRequest,
    PullSummary as PullSummary,
    QueueEntry as QueueEntry,
    Repository as Repository,
    Review as Review,
    ReviewComment as ReviewComment,
    User as User,
)
from .once import (
    ListLag as ListLag,
    merge_once as merge_once,
    read_back as read_back,
    write_once as write_once,
)
from .reviews import is_ours as is_ours, post_review as post_review, without_ours as without_ours
from .settings import WorkflowConfig as WorkflowConfig
