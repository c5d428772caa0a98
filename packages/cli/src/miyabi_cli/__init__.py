"""The `miyabi` command. `dispatch(argv, host)` is the one way in for the shell, MCP and tests."""

import sys

from miyabi_cli.dispatch import dispatch
from miyabi_cli.host import Host, process_host
from miyabi_cli.version import VERSION

__all__ = ["VERSION", "Host", "dispatch", "main"]


def main() -> None:
    with process_host() as host:
        code = dispatch(sys.argv[1:], host)
    sys.exit(code)
