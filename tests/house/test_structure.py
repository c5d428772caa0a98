"""Rules of the source's shape that neither mypy nor the import layers can state."""

import re
from graphlib import TopologicalSorter

import grimp

from miyabi_ecosystems.table import ECOSYSTEMS
from support.tools import ROOT

AGENTS = ROOT / "packages/agents/src/miyabi_agents"


def test_stored_documents_change_only_by_their_transitions():
    """mypy refuses `but` on them. These are the ways around it."""
    sources = [*AGENTS.rglob("*.py"), *(ROOT / "packages/cli/src").rglob("*.py")]
    outside = [path for path in sources if path.parent != AGENTS / "records"]
    assert [path for path in outside if re.search(r"\.(_with|model_copy)\(", path.read_text())] == []


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under `TYPE_CHECKING` count. A `CycleError` names the circle."""
    packages = [path.name for path in ROOT.glob("packages/*/src/miyabi_*")]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) > set(packages)


def test_agents_has_at_most_eight_loose_modules():
    assert len(list(AGENTS.glob("[!_]*.py"))) <= 8


def test_the_gate_imports_no_languages_folder():
    graph = grimp.build_graph("miyabi_gate", "miyabi_ecosystems", cache_dir=None)
    folders = [f"miyabi_ecosystems.{ecosystem.name}" for ecosystem in ECOSYSTEMS]
    gate = [module for module in graph.modules if module.startswith("miyabi_gate")]
    imported = {name for module in gate for name in graph.find_modules_directly_imported_by(module)}
    # Every command line is a shell's, whatever the project's language.
    assert {name for name in imported if name.startswith(tuple(folders))} == {
        "miyabi_ecosystems.shell.commands"
    }
