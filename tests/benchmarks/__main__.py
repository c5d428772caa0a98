"""`python -m benchmarks [NAME...]` measures, and prints the table of docs/benchmarks.md."""

import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from support.repos import clean_env, program_folder

found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
print("| Work | Figure | Target | Met |\n| --- | --- | --- | --- |")
for name in sys.argv[1:] or [name for name in found if not name.startswith("_")]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        env = clean_env(scratch / "home", program_folder(scratch / "programs"))
        for row in import_module(f"benchmarks.{name}").measure(scratch, env):
            print(
                f"| {row.work} | {row.figure} | {row.target} | {'yes' if row.met else '**no**'} |", flush=True
            )
