"""Why a pull request may not be merged, worded alike on every forge."""

from collections.abc import Iterator, Sequence

from miyabi_contract import MiyabiError, counted
from miyabi_github.models import Check, PullRequest

NO_METHOD = "the repository and its rules allow no merge method in common"
CHANGES_REQUESTED = "a reviewer has asked for changes"


def approvals(pull: PullRequest, needed: int, given: int) -> Iterator[str]:
    if given < needed:
        yield f"{pull.base} requires {counted(needed, 'approval')}, and it has {given}"


def required_check(name: str, reported: Sequence[Check]) -> Iterator[str]:
    states = {check.state for check in reported}
    if states != {"success"}:
        how = "has failed" if "failure" in states else "has not finished" if states else "has not reported"
        yield f"the required check {name} {how}"


def behind(pull: PullRequest) -> str:
    return f"it is behind {pull.base}, which requires it to be up to date"


def unreadable(pull: PullRequest, error: MiyabiError) -> str:
    return f"the rules of {pull.base} cannot be read ({error.message})"


def not_merged(number: int, why: str) -> str:
    return f"Pull request #{number} was not merged: {why}"
