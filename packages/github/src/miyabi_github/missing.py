"""The errors for a number that names nothing, worded alike on every forge."""

from miyabi_contract import Code, HttpContext, MiyabiError


def no_issue(number: int, http: HttpContext | None = None) -> MiyabiError:
    return MiyabiError(Code.ISSUE_NOT_FOUND, f"There is no issue #{number}", http=http)


def no_pull_request(number: int) -> MiyabiError:
    return MiyabiError(Code.PULL_REQUEST_NOT_FOUND, f"There is no pull request #{number}")
