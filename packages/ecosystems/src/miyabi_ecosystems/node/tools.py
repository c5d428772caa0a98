"""Get the Node that a project asks for, and its package manager."""

import re
from typing import NamedTuple

from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.model import Version
from miyabi_ecosystems.suites.tools import Tool, home, pinned, version_managers

MANIFEST = "package.json"
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
_NUMBER = r"\d+(?:\.\d+){0,2}"
_LTS = {"erbium": 12, "fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_NODE = rf"(?mi)^\s*v?({_NUMBER}|lts/(?:{'|'.join(_LTS)}))"
_FLOOR = r"(?:^|\|\|)[ >=^~v]*(\d+)(?:\.(\d+))?"
_YARN_FORMATS = {"4": "2", "5": "3.1", "6": "3", "8": "4.13", "9": "4.14"}
_PNPM_FORMATS = {"5.1": "5", "5.2": "5", "5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
# Any Node still in use is this new, so a project that asks for no more needs no check.
_OLDEST = 18


class Manager(NamedTuple):
    """`version` is the one that the project pins, or else one that reads its `lock`."""

    name: str
    lock: str | None
    version: Version | None
    is_pinned: bool = False

    @property
    def major(self) -> int:
        return int(self.version.wanted.split(".")[0]) if self.version else 0

    @property
    def is_modern_yarn(self) -> bool:
        return self.name == "yarn" and self.major > 1


def read_manager(folder: Folder) -> Manager:
    manifest, locks = folder.table(MANIFEST), folder.existing(*LOCKS)
    declared, _, spelled = str(manifest.get("packageManager", "")).lstrip("^").partition("@")
    name = declared if declared in LOCKS.values() else LOCKS[locks[0]] if locks else "npm"
    lock = next((one for one in locks if LOCKS[one] == name), None)
    if name == declared and (exact := re.match(rf"{_NUMBER}(?:-[\w.-]+)?", spelled)):
        return Manager(name, lock, Version(tool=name, wanted=exact[0], source=folder.path(MANIFEST)), True)
    if version := pinned(folder, name, _volta(name) | version_managers(name, _NUMBER)):
        return Manager(name, lock, version, True)
    if name == "npm":
        return Manager(name, lock, None)
    reader = _reader(folder, name, folder.text(lock or ""))
    return Manager(name, lock, Version(tool=name, wanted=reader, source=folder.path(lock or MANIFEST)))


def node_tools(folder: Folder, manager: Manager) -> list[Tool]:
    tools = [node] if (node := _node(folder, manager)) else []
    if version := manager.version:
        name = manager.name
        package = "@yarnpkg/cli-dist" if manager.is_modern_yarn else name
        install, path = _install(folder, home(name, version.wanted), f"{package}@{version.wanted}")
        probe = f"{name} --version 2>/dev/null | grep -Eq '^{version.wanted}([.]|$)'"
        # Another pnpm answers with the pinned version too, having fetched it into the home folder.
        ways = (install,) if name == "pnpm" and manager.is_pinned else (probe, install)
        tools.append(Tool(name, ways, version, (path,)))
    return tools


def _reader(folder: Folder, name: str, lock: str) -> str:
    """A version that writes this lock file, since any other may refuse it as out of date."""
    if name == "yarn":
        if found := re.search(r"(?m)^__metadata:\s+version: (\d+)", lock):
            return _YARN_FORMATS.get(found[1], "4")
        return "4" if folder.existing(".yarnrc.yml") and "yarn lockfile v1" not in lock else "1"
    if name == "bun":
        return "1"
    found = re.search(r"lockfileVersion: \D?(\d+\.\d)", lock)
    if found and found[1] in _PNPM_FORMATS:
        return _PNPM_FORMATS[found[1]]
    if asked := re.search(r"\d+", str(at(folder.table(MANIFEST), "engines").get("pnpm"))):
        return str(max(int(asked[0]), 9))
    # 9 and 10 share a format. 10 has longer hashes and more settings, and builds no dependency unasked.
    settings = folder.table("pnpm-workspace.yaml").keys() - {"packages", "catalog", "catalogs"}
    return "10" if settings or re.search(r"hash: \w{64}|Checksum: sha256-", lock) else "9"


def _node(folder: Folder, manager: Manager) -> Tool | None:
    files = {
        ".nvmrc": _NODE,
        ".node-version": _NODE,
        **_volta("node"),
        **version_managers("node|nodejs", _NUMBER),
    }
    wanted = " ".join(str(at(folder.table(MANIFEST), "engines").get("node", "")).split())
    floors = sorted((int(one[0]), int(one[1] or 0)) for one in re.findall(_FLOOR, wanted))
    # Yarn, and pnpm or npm with `engine-strict`, refuse a Node that `engines` excludes by its minor version.
    narrow = re.fullmatch(r"[=v]?(\d+\.\d+(?:\.\d+)?)(?:\.x)?|~(\d+\.\d+)(?:\.\d+)?", wanted)
    version = None if narrow else pinned(folder, "node", files)
    if narrow:
        major, release = floors[0][0], narrow[1] or narrow[2]
        probe = f"node --version | grep -Eq '^v{release}([.]|$)'"
    elif version:
        major = _LTS.get(version.wanted.lower().removeprefix("lts/")) or int(version.wanted.split(".")[0])
        release, probe = str(major), f"node --version | grep -q '^v{major}[.]'"
        probe += "".join(f" && {_at_least(*floor)}" for floor in floors if floor[0] == major and floor[1])
    else:
        major, minor = floors[0] if floors else (0, 0)
        if manager.name == "pnpm" and manager.major >= 11 and major < 22:
            major, minor, wanted = 22, 0, ">=22"
        if major <= _OLDEST:
            return None
        release, probe = str(major), _at_least(major, minor)
    version = version or Version(tool="node", wanted=wanted, source=folder.path(MANIFEST))
    # A current npm does not start on an old Node.
    npm = "" if major >= 20 else " npm@10" if major >= 18 else " npm@8" if major >= 12 else " npm@6"
    # Yarn 1 builds native modules with the node-gyp beside Node, which npm's `node` package lacks.
    gyp = f" node-gyp@{10 if major >= 16 else 8}" if manager.name == "yarn" and manager.major == 1 else ""
    install, path = _install(folder, home("node", release), f"node@{release}{npm}{gyp}")
    return Tool("node", (probe, install), version, (path,))


def _at_least(major: int, minor: int) -> str:
    ours = 'process.versions.node.split(".")'
    return f"node -e 'const [a, b] = {ours}; process.exitCode = +((a - {major} || b - {minor}) < 0)'"


def _volta(name: str) -> dict[str, str]:
    return {MANIFEST: rf'"volta"\s*:\s*\{{[^}}]*"{name}"\s*:\s*"({_NUMBER})'}


def _install(folder: Folder, place: str, packages: str) -> tuple[str, str]:
    command = f"npm install --no-save --no-audit --prefix {folder.way_to(place)} {packages}"
    return command, f"{place}/node_modules/.bin"
