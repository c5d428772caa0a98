"""A workspace's members, which of them each depends on, and the root scripts that only call theirs."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import NamedTuple

from miyabi_ecosystems.node.scripts import Scripts
from miyabi_ecosystems.node.second_scripts import second_scripts
from miyabi_ecosystems.node.tools import MANIFEST, read_manager
from miyabi_ecosystems.suites.folder import Folder, at, strings
from miyabi_ecosystems.suites.model import Project

DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NX_PROJECT = "project.json"
_RUN_BY_INSTALL = ("install", "postinstall", "prepare")
_SETS_HOOKS = re.compile(r"(?:npx |pnpm (?:exec )?)?(?:husky|simple-git-hooks|lefthook)(?: install)?")
_FLAGS = (
    r"(?: (?:--(?:parallel|if-present|stream|no-bail|continue|sequential|aggregate-output|all|topological(?:-dev)?"
    r"|(?:workspace-)?concurrency[= ]\d+|parallel[= ]\d+|log-order[= ]\w+)|-[Aptvi]+))*"
)
_SCRIPT = r" (?P<script>\w[\w:-]*)"
_PLACES = r"""(?P<places>(?: (?:-r|--recursive|(?:--filter|-F)[= ]['"]?(?:\*|\./[\w/*-]+)['"]?))+)"""
_CALLS_EACH = {
    "": (
        rf"(?:pnpm|bun)(?: run)?{_FLAGS}{_PLACES}{_FLAGS}(?: run)?{_FLAGS}{_SCRIPT}",
        rf"npm(?: run)?{_SCRIPT}{_FLAGS} (?:--workspaces|-ws){_FLAGS}",
        rf"npm(?: run)? (?:--workspaces|-ws){_FLAGS}(?: run)?{_SCRIPT}{_FLAGS}",
        rf"(?:yarn workspaces(?: foreach)?|lerna){_FLAGS} run{_SCRIPT}{_FLAGS}",
    ),
    "turbo": (rf"turbo(?: run)?{_SCRIPT}{_FLAGS}",),
    "nx": (rf"nx (?:run-many|affected)(?: --all)? (?:-t|--targets?){_SCRIPT.replace(' ', '[= ]')}{_FLAGS}",),
}


class Call(NamedTuple):
    """A command that runs `script` in each member under `places`, through the task `runner` if there is one."""

    script: str
    runner: str = ""
    places: tuple[str, ...] = ()

    def reaches(self, root: Folder, member: Folder) -> bool:
        is_placed = not self.places or any(fnmatch(root.way_to(member.dir), one) for one in self.places)
        tasks = at(member.table(MANIFEST), "scripts") | (_nx_targets(member) if self.runner == "nx" else {})
        return is_placed and self.script in tasks

    def through_runner(self, member: Folder) -> str:
        """The runner knows what has to be built or generated first."""
        if self.runner == "turbo":
            return f"turbo run {self.script} --filter={shlex.quote(name_of(member))}"
        return f"nx run {shlex.quote(f'{name_of(member)}:{self.script}')}"


def read_call(command: str, root: Folder) -> Call | None:
    """None unless calling the members one by one comes to the same."""
    for runner, patterns in _CALLS_EACH.items():
        for found in filter(None, (re.fullmatch(pattern, command) for pattern in patterns)):
            # A plug-in gives projects targets that no file lists, and turbo may have a task for the root itself.
            has_more = root.table("nx.json").get("plugins") if runner == "nx" else None
            if has_more or (runner == "turbo" and f'"//#{found["script"]}"' in root.text("turbo.json")):
                return None
            places = re.findall(r"\./([\w/*-]+)", found.groupdict().get("places") or "")
            return Call(found["script"], runner, tuple(places))
    return None


def node_members(folder: Folder) -> list[str]:
    """Their manifests."""
    listed = folder.table(MANIFEST).get("workspaces")
    patterns = folder.table("pnpm-workspace.yaml").get("packages") or at(listed).get("packages") or listed
    return folder.members(patterns, MANIFEST)


def member_folders(folder: Folder) -> list[Folder]:
    """With Nx's projects, which need no package.json."""
    members = [folder.child(f"{name}/..") for name in node_members(folder)]
    others = folder.downwards() if folder.existing("nx.json") else ()
    return list(dict.fromkeys([*members, *(one for one in others if one.existing(_NX_PROJECT))]))


def only_member(folder: Folder) -> str:
    """Only pnpm keeps a member from using what another one installed, and only if it is not told to hoist.

    A script that the installation runs at the root may need any member.
    """
    scripts = at(folder.table(MANIFEST), "scripts")
    runs_more = any(
        not _SETS_HOOKS.fullmatch(str(scripts[name])) for name in _RUN_BY_INSTALL if name in scripts
    )
    hoists = "hoist" in (folder.text(".npmrc") + folder.text("pnpm-workspace.yaml")).lower()
    is_apart = read_manager(folder).name == "pnpm" and node_members(folder) and not (hoists or runs_more)
    return "--filter={{{}}}..." if is_apart else ""


def name_of(member: Folder) -> str:
    return str(
        member.table(_NX_PROJECT).get("name") or member.table(MANIFEST).get("name") or member.root.name
    )


def node_projects(folders: list[Folder]) -> list[Project]:
    roots = [folder for folder in folders if folder.existing(MANIFEST)]
    found = list(dict.fromkeys([*roots, *(member for root in roots for member in member_folders(root))]))
    names = {folder: {name_of(folder), *_other_names(folder)} for folder in found}
    return [
        Project(
            dir=folder.dir,
            ecosystem="node",
            names=tuple(sorted(names[folder])) if folder.dir != "." else (),
            uses=tuple(
                other.dir
                for other in found
                if other != folder and any(_is_needed(one, folder) for one in names[other])
            ),
            scripts_left_out=tuple(second_scripts(Scripts(folder, read_manager(folder)))),
        )
        for folder in found
    ]


def _is_needed(name: str, user: Folder) -> bool:
    manifest = user.table(MANIFEST)
    implicit = (
        strings(one.get("implicitDependencies")) for one in (user.table(_NX_PROJECT), at(manifest, "nx"))
    )
    is_implied = any(fnmatch(name, pattern) for patterns in implicit for pattern in patterns)
    return is_implied or any(name in at(manifest, key) for key in DEPENDENCIES)


def _other_names(member: Folder) -> Iterator[str]:
    """Its package's, and the aliases that TypeScript's settings above it have for it."""
    if name := member.table(MANIFEST).get("name"):
        yield str(name)
    for place in member.upwards()[1:]:
        # These files may have comments, so they are not read as JSON.
        text = "".join(map(place.text, place.glob("tsconfig*.json")))
        way = re.escape(place.way_to(member.dir))
        yield from re.findall(rf'"([^"*]+?)/?\*?"\s*:\s*\[\s*"(?:\./)?{way}[/"]', text)


def _nx_targets(member: Folder) -> dict[str, object]:
    return at(member.table(_NX_PROJECT), "targets")
