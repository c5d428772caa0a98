"""The demo's engine, and no model: `ruff check --fix` on the Python files that the prompt names."""

import re
import subprocess
import sys
from pathlib import Path

named = sorted({name for name in re.findall(r"[\w/]+\.py\b", sys.stdin.read()) if Path(name).is_file()})
if named:
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "--fix", "--exit-zero"]
    sys.exit(subprocess.run([*ruff, "--", *named]).returncode)
