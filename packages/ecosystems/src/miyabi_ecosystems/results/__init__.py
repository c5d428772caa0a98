"""Results per test, and selection of tests, from the test runners that a command starts.

The command is never edited. `attach` puts hooks in its environment, each runner that starts writes a
report of its own, and `collect` reads them.
"""

from miyabi_ecosystems.results.cases import Case, Report, Status
from miyabi_ecosystems.results.reporting import attach, collect, select_files

__all__ = ["Case", "Report", "Status", "attach", "collect", "select_files"]
