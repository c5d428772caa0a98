"""What a failure of git to reach a remote means."""

import re

from miyabi_contract import Code, MiyabiError
from miyabi_process import Completed

_OUTAGE = r"(error:|HTTP|status code:?) (5\d\d|429|408)\b|Server error|Bad Gateway|Service Unavailable"
_CAUSES = (
    (Code.NETWORK_ERROR, _OUTAGE),
    (Code.AUTH_INVALID_TOKEN, r"Authentication failed|could not read Username|(error:|HTTP) 401"),
    (Code.AUTH_INSUFFICIENT_PERMISSIONS, r"(error:|HTTP) 403|[Pp]ermission.{0,200} denied|hook declined"),
    (
        Code.NETWORK_ERROR,
        r"unable to access|RPC failed|hung up|Could not resolve|unexpected disconnect|early EOF|dial tcp"
        r"|[Cc]onnection (refused|reset|timed out|closed)|Network is unreachable|No route to host"
        r"|bad line length|expected flush|is this a git repository",
    ),
)


def is_outage(result: Completed) -> bool:
    """Whether the server is there and cannot answer for now."""
    return not result.ok and bool(re.search(_OUTAGE, result.err))


def failure(action: str, result: Completed) -> MiyabiError:
    said = "timed out" if result.timed_out else result.err.strip()[-2000:]
    causes = (code for code, pattern in _CAUSES if re.search(pattern, said))
    code = Code.NETWORK_ERROR if result.timed_out else next(causes, Code.GIT_ERROR)
    return MiyabiError(code, f"git could not {action}: {said}")
