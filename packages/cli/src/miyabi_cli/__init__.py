"""The `miyabi` command. `dispatch(argv, host)` is the one way in for the shell, MCP and tests."""

import gc
import os
import sys
import warnings

from miyabi_cli.dispatch import dispatch
from miyabi_cli.host import Host, process_host
from miyabi_cli.version import VERSION

__all__ = ["VERSION", "Host", "dispatch", "main"]


def main() -> None:
    # Most of a short run is imports, which make many objects and no garbage.
    gc.set_threshold(50_000)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # A library's warning would land among the JSON on stderr.
    with process_host() as host:
        # Otherwise pydantic reads every installed package's metadata, looking for plug-ins.
        os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
        code = dispatch(sys.argv[1:], host)
    gc.freeze()  # Spares the interpreter's last collection.
    sys.exit(code)
