"""What an issue's record and branch are called."""

import re

from miyabi_github import PullRequest, PullSummary


def record_name(issue: int) -> str:
    return f"issues/{issue}"


def review_name(pull: int) -> str:
    return f"reviews/{pull}"


def branch_name(issue: int) -> str:
    return f"miyabi/issue-{issue}"


def issue_of(pull: PullRequest | PullSummary) -> int | None:
    """Anyone can give a fork's branch one of our names, so those are never ours."""
    match = re.fullmatch(r"miyabi/issue-([1-9][0-9]{0,8})", pull.branch)
    return int(match[1]) if match and not pull.from_fork else None


def kept_ref(issue: int, candidate: int) -> str:
    """In the mirror alone: it holds an attempt that has not been pushed, or may never be."""
    return f"refs/kept/issues/{issue}/{candidate}"
