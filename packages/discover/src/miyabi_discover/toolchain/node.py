"""npm, pnpm, yarn and bun."""

import re

from miyabi_discover.toolchain.folder import Folder, at
from miyabi_discover.toolchain.model import Found, Toolchain

_MANIFEST = "package.json"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
_SETTINGS = ("pnpm-workspace.yaml", ".npmrc", ".yarnrc.yml", "bunfig.toml")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
_EXEC = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_LISTED = re.compile(r"""^\s*-\s*["']?([^!"'#\s]+)""", re.M)


def node(folder: Folder) -> Toolchain | None:
    if not folder.existing(_MANIFEST):
        return None
    manifest = folder.table(_MANIFEST)
    declared, _, version = str(manifest.get("packageManager", "")).partition("@")
    locks = folder.existing(*_LOCKS)
    manager = declared if declared in _EXEC else _LOCKS[locks[0]] if locks else "npm"
    lock = next((name for name in locks if _LOCKS[name] == manager), None)
    workspaces = [
        *folder.members(at(manifest, "workspaces").get("packages") or manifest.get("workspaces"), _MANIFEST),
        *folder.members(_LISTED.findall(folder.text("pnpm-workspace.yaml")), _MANIFEST),
    ]
    members = [name for name in workspaces if "node_modules/" not in name]

    def script(*names: str) -> Found | None:
        for name in names:
            text = at(manifest, "scripts").get(name)
            if isinstance(text, str) and text.strip() and "no test specified" not in text:
                words = "npm test" if (manager, name) == ("npm", "test") else f"{manager} run {name}"
                return Found(command=words, source=_MANIFEST)
        return None

    test = script("test")
    if not test and manager == "bun" and folder.glob("*.test.[jt]s", "src/**/*.test.*", "test*/**/*.test.*"):
        test = Found(command="bun test", source=lock or _MANIFEST)
    types = script("typecheck", "type-check", "check-types", "check:types", "types", "tsc")
    if not types and folder.existing("tsconfig.json") and "typescript" in at(manifest, "devDependencies"):
        types = Found(command=f"{_EXEC[manager]} tsc --noEmit", source="tsconfig.json")
    modern_yarn = bool(folder.existing(".yarnrc.yml")) or version[:2] not in ("", "1.")
    install = Found(command=_install(manager, bool(lock), modern_yarn), source=lock or _MANIFEST)
    return Toolchain(
        ecosystems=("node",),
        setup=install if members or any(manifest.get(key) for key in _DEPENDENCIES) else None,
        test=test,
        lint=script("lint"),
        types=types,
        lockfiles=(_MANIFEST, *locks, *folder.existing(*_SETTINGS), *members),
    )


def _install(manager: str, locked: bool, modern_yarn: bool) -> str:
    if manager == "npm":
        return f"npm {'ci' if locked else 'install --no-package-lock'} --no-audit --no-fund"
    if not locked:
        return f"{manager} install"
    return f"{manager} install {'--immutable' if manager == 'yarn' and modern_yarn else '--frozen-lockfile'}"
