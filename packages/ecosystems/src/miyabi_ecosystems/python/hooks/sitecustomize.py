"""Runs at the start of every Python process: loads the hooks, then any other `sitecustomize`."""

import os
import sys
from importlib import import_module

HERE = os.path.dirname(os.path.abspath(__file__))

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
if os.environ.get("MIYABI_HOOKS") == os.path.dirname(HERE) and sys.version_info >= (3, 8):
    # Without a file name, the hooks stay out of the project's coverage figures.
    with open(os.path.join(HERE, "miyabi_imports.py"), "rb") as source:
        exec(compile(source.read(), "<miyabi_imports>", "exec"), {"FOLDER": os.path.dirname(HERE)})

this = sys.modules.pop("sitecustomize")
try:
    import_module("sitecustomize")
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", this)
