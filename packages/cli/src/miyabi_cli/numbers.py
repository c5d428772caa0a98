"""Issues and pull requests share their numbers, so one is easily given for the other."""

from contextlib import suppress

from miyabi_agents.records.names import issue_of
from miyabi_contract import Code, MiyabiError
from miyabi_github import Forge


def recognise(forge: Forge, number: int, error: MiyabiError) -> None:
    """If `error` says that `number` was not found, and it is of the other kind, make it say that."""
    with suppress(MiyabiError):
        if error.code is Code.ISSUE_NOT_FOUND:
            issue = issue_of(forge.pull_request(number))
            error.message = f"#{number} is a pull request" + (f", for issue #{issue}" if issue else "")
            error.suggestion = (
                f"Give {issue} instead, or use `miyabi pr`." if issue else f"See `miyabi pr view {number}`."
            )
            error.details |= {"pullRequest": number, "issue": issue}
        elif error.code is Code.PULL_REQUEST_NOT_FOUND:
            forge.issue(number)
            error.message = f"#{number} is an issue"
            error.suggestion = f"`miyabi issue view {number}` names its pull request, if it has one."


def issue_meant(forge: Forge, number: int) -> int:
    """`number`, unless it is that of one of our pull requests: then its issue's."""
    try:
        return forge.issue(number).number
    except MiyabiError as error:
        recognise(forge, number, error)
        if issue := error.details.get("issue"):
            return int(issue)
        raise
