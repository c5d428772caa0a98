"""What a set-up leaves in the checkout, and what decides it."""

from dataclasses import dataclass

from miyabi_ecosystems.table import PATHS, WITH_SUITES
from miyabi_gate.changes.diff import list_tree
from miyabi_gate.changes.paths import belongs_to_tests, decides_setup, is_lockfile, matches
from miyabi_gate.commands import Checks
from miyabi_gate.context import Gate
from miyabi_gate.running.store import key_of, machine_of
from miyabi_workspace import Workspace


@dataclass(frozen=True)
class Products:
    """`installed` serves every tree with the same lock files. `built` was made from this tree's source."""

    installed: tuple[str, ...]
    built: tuple[str, ...]


def read_products(workspace: Workspace, builds: tuple[str, ...]) -> Products:
    """After a set-up in a clean checkout. `builds` are build caches, which are kept elsewhere."""
    root = workspace.path
    made = [name for name in workspace.untracked() if not is_tool_cache(name) and name not in builds]
    installed = [name for name in made if _is_in(PATHS.installed, name) or is_lockfile(name)]
    if any(ecosystem.packaging.holds_a_copy(root, installed) for ecosystem in WITH_SUITES):
        installed = []
    # A package manager may reformat a manifest, and most may bring their lock file up to date.
    edited = [name for name in workspace.modified() if not decides_setup(name)]
    if not edited and len(installed) == len(made) and _generates(workspace):
        installed = []  # Its script made something of the source, and can only have put it among these.
    return Products(tuple(installed), (*(name for name in made if name not in installed), *edited))


def _generates(workspace: Workspace) -> bool:
    tracked = filter(decides_setup, workspace.git.paths("ls-files", "-z"))
    manifests = [name for name in tracked if not belongs_to_tests(name) and (workspace.path / name).is_file()]
    return any(ecosystem.packaging.generates(workspace.path, manifests) for ecosystem in WITH_SUITES)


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
    return _is_in(PATHS.tool_caches, path)


def _is_in(names: str, path: str) -> bool:
    return any(matches(names, part) for part in path.split("/"))
