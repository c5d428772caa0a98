"""What a set-up leaves in the checkout, and what decides it."""

import re
from dataclasses import dataclass

from miyabi_gate.changes.diff import list_tree
from miyabi_gate.changes.paths import belongs_to_tests, decides_setup, is_lockfile
from miyabi_gate.commands import Checks
from miyabi_gate.context import Gate
from miyabi_gate.running.store import key_of, machine_of
from miyabi_workspace import Workspace

# What a set-up makes without reading the source. `_version.py` comes from git's tags.
_DEPENDENCIES = re.compile(
    r"(^|/)(\.?venv|node_modules|\.miyabi-tools|\.yarn|\.pnp\.[\w.]+|\.bundle|\.husky|\.pdm-python|\.pdm-build"
    r"|[^/]+\.egg-info|_version\.py)(/|$)"
)
_INSTALL_SCRIPT = re.compile(r'"(?:install|postinstall|prepare)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_HARMLESS = re.compile(
    r"husky|git-hooks|lefthook|patch-package|git config|playwright install|manypkg|^\s*echo"
)
_TOOL_CACHE = re.compile(r"/(__pycache__|\.cache|\.vite)(/|$)")


@dataclass(frozen=True)
class Products:
    """`installed` serves every tree with the same lock files. `built` was made from this tree's source."""

    installed: tuple[str, ...]
    built: tuple[str, ...]


def read_products(workspace: Workspace, builds: tuple[str, ...]) -> Products:
    """After a set-up in a clean checkout. `builds` are build caches, which are kept elsewhere."""
    root = workspace.path
    made = [name for name in workspace.untracked() if not name.endswith("__pycache__") and name not in builds]
    installed = [name for name in made if _DEPENDENCIES.search(name) or is_lockfile(name)]
    origins = (
        path for name in installed for path in (root / name).glob("lib/*/*/*.dist-info/direct_url.json")
    )
    texts = (path.read_text(errors="replace") for path in origins if path.is_file())
    if any(root.as_uri() in text and not re.search(r'"editable": ?true', text) for text in texts):
        # The environment holds a copy of this tree's code, which would be tested in place of the next's.
        installed = []
    # Yarn reformats a manifest, and most managers may bring their lock file up to date.
    edited = [name for name in workspace.modified() if not decides_setup(name)]
    if not edited and len(installed) == len(made) and _generates(workspace):
        installed = []  # Its script made something of the source, and can only have put it among these.
    return Products(tuple(installed), (*(name for name in made if name not in installed), *edited))


def _generates(workspace: Workspace) -> bool:
    manifests = workspace.git.paths("ls-files", "-z", "--", "package.json", "*/package.json")
    texts = (
        (workspace.path / name).read_text(errors="replace")
        for name in manifests
        if not belongs_to_tests(name) and (workspace.path / name).is_file()
    )
    scripts = (script for text in texts for script in _INSTALL_SCRIPT.findall(text))
    steps = (step for script in scripts for step in script.split("&&"))
    return (workspace.path / "node_modules/.prisma").exists() or not all(map(_HARMLESS.search, steps))


def install_key(gate: Gate, checks: Checks, commit: str) -> str:
    words = (f"{setup.dir}/{word}" for setup in checks.setups for word in setup.command.split())
    named = {*checks.lockfiles, *(word.replace("./", "") for word in words)}
    entries = list_tree(gate.mirror.git, commit)
    inputs = [
        (entry.path, entry.blob) for entry in entries if entry.path in named or decides_setup(entry.path)
    ]
    commands = [(setup.dir, setup.command) for setup in checks.setups]
    return key_of(commands, inputs, machine_of(gate))


def is_tool_cache(path: str) -> bool:
    """Bytecode and the like, which tools add to an installation as they run."""
    return bool(_TOOL_CACHE.search(path))
