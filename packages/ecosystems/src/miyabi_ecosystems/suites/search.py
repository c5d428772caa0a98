"""Decide which folders of a repository are suites."""

import re

from miyabi_ecosystems.node.suites import node_members, node_suites
from miyabi_ecosystems.node.tools import LOCKS, MANIFEST
from miyabi_ecosystems.python.setup import members
from miyabi_ecosystems.python.suites import is_python_project, python, python_suites
from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.suites.model import Suite, Toolchain
from miyabi_ecosystems.suites.native import go_suites, make, rust_suites
from miyabi_ecosystems.suites.suite import suite
from miyabi_ecosystems.suites.workflows import with_workflows

_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", MANIFEST, "go.mod", "go.work", "Cargo.toml")


def find_suites(root: Folder) -> list[Suite]:
    submodules = [
        root.child(path.strip()) for path in re.findall(r"(?m)^[ \t]*path *=(.+)", root.text(".gitmodules"))
    ]
    below = [
        folder
        for folder in root.downwards()
        if folder.existing(*_MANIFESTS) and not any(one in submodules for one in folder.upwards())
    ]
    suites = [*_python(root, below), *_node(root, below)]
    suites += [one for read in (go_suites, rust_suites) for folder in (root, *below) for one in read(folder)]
    suites = with_workflows(root, _with_make(root, suites))
    # A package.json kept only for a formatter must not cost an install. A workspace's root serves its members.
    needed = [one for one in suites if _has_checks(one) or any(_serves(root, one, other) for other in suites)]
    return sorted(needed, key=lambda one: one.dir != ".")


def _python(root: Folder, below: list[Folder]) -> list[Suite]:
    projects = [folder for folder in below if is_python_project(folder)]
    apart: list[Folder] = []
    for folder in projects:
        parents = [one for one in (root, *apart) if one.holds(folder.dir)]
        if any(one.way_to(folder.path("pyproject.toml")) in members(one) for one in parents):
            continue
        # pytest collects every subfolder, so only a lock file sets a project apart from a tested parent.
        is_collected = any((chain := python(one.without(projects))) and chain.test for one in parents)
        if (not is_collected or folder.existing("uv.lock", "poetry.lock", "pdm.lock")) and python_suites(
            folder
        ):
            apart.append(folder)
    return [one for folder in (root, *apart) for one in python_suites(folder.without(apart))]


def _node(root: Folder, below: list[Folder]) -> list[Suite]:
    suites: list[Suite] = []
    in_workspaces: set[str] = set()
    for folder in (root, *below):
        if folder.path(MANIFEST) in in_workspaces:
            continue
        in_workspaces.update(map(folder.path, node_members(folder)))
        has_tested_parent = any(one.test and root.child(one.dir).holds(folder.dir) for one in suites)
        if not has_tested_parent or folder.existing(*LOCKS):
            suites += node_suites(folder)
    return suites


def _with_make(root: Folder, suites: list[Suite]) -> list[Suite]:
    """The root's Makefile supplies the checks that the root's suites lack."""
    makefile = make(root)
    if makefile is None:
        return suites
    text = "".join(map(root.text, root.glob("*akefile")))
    # One that enters other suites' folders would run their checks again.
    entered = [
        one for one in suites if one.dir == "." or re.search(rf"\b{re.escape(one.dir.split('/')[0])}\b", text)
    ]
    lacking = {
        name: found
        for name in ("test", "lint", "types")
        if (found := getattr(makefile, name)) and not any(getattr(one, name) for one in entered)
    }
    here = [one for one in suites if one.dir == "."]
    if first := next((one for one in here if _has_checks(one)), next(iter(here), None)):
        return [one.but(**lacking) if one is first else one for one in suites]
    return [suite(root, Toolchain(ecosystems=("make",), **lacking), "a Makefile with checks"), *suites]


def _has_checks(one: Suite) -> bool:
    return bool(one.test or one.lint or one.types)


def _serves(root: Folder, workspace: Suite, member: Suite) -> bool:
    is_inside = workspace.ecosystem == member.ecosystem and root.child(workspace.dir).holds(member.dir)
    return is_inside and not member.lockfiles
