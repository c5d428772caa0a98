"""Go modules and workspaces."""

import re
import shlex

from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.suites.model import Found, Suite, Toolchain, Version
from miyabi_ecosystems.suites.suite import Finder, suite
from miyabi_ecosystems.suites.tools import Tool


def go(folder: Folder) -> Toolchain | None:
    if not folder.existing("go.mod"):
        return None
    needs_modules = "require" in folder.text("go.mod") and not folder.existing("vendor/modules.txt")
    golangci = folder.first(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")
    return Toolchain(
        ecosystems=("go",),
        setup=Found(command="go mod download", source="go.mod") if needs_modules else None,
        test=Found(command="go test ./...", source="go.mod"),
        lint=Found(command="golangci-lint run" if golangci else "go vet ./...", source=golangci or "go.mod"),
        lockfiles=tuple(folder.existing("go.mod", "go.sum", "go.work", "go.work.sum")),
    )


def go_suites(folder: Folder) -> list[Suite]:
    work = next((one for one in folder.upwards() if one.existing("go.work")), None)
    if work is None:
        chain = go(folder)
        if chain is None or (folder.dir != "." and not folder.glob("**/*_test.go")):
            return []
        return [suite(folder, chain, "a Go module", _go_version(folder, "go.mod"))]
    if work.dir != folder.dir:
        return []
    used = re.findall(
        r'(?m)^[ \t]*(?:use[ \t]+)?"?((?!use\b)[\w.][\w./-]*)"?[ \t\r]*(?://.*)?$', folder.text("go.work")
    )
    names = [name for name in used if ".." not in name and folder.existing(f"{name}/go.mod")]
    modules = [module for module in map(folder.child, names) if not module.is_aside]
    if not modules:
        return []
    packages = shlex.join(f"./{folder.way_to(module.dir)}/...".replace("././", "./") for module in modules)
    downloads = any(chain and chain.setup for chain in map(go, modules)) and not folder.existing(
        "vendor/modules.txt"
    )
    manifests = [f"{name}/{file}" for name in names for file in ("go.mod", "go.sum")]
    chain = Toolchain(
        ecosystems=("go",),
        setup=Found(command="go mod download", source="go.work") if downloads else None,
        test=Found(command=f"go test {packages}", source="go.work"),
        lint=Found(command=f"go vet {packages}", source="go.work"),
        lockfiles=tuple(folder.existing("go.work", "go.work.sum", *manifests)),
    )
    return [suite(folder, chain, "a Go workspace", _go_version(folder, "go.work"))]


def _go_version(folder: Folder, manifest: str) -> list[Tool]:
    asked = dict(re.findall(r"(?m)^(go|toolchain)\s+(?:go)?(1\.\d[\w.]*)", folder.text(manifest)))
    if not (wanted := asked.get("toolchain") or asked.get("go")):
        return []
    version = Version(tool="go", wanted=wanted, source=folder.path(manifest))
    # From 1.21 the version is binding, and any command that reads the manifest fetches it.
    is_binding = int(re.findall(r"\d+", wanted)[1]) >= 21
    return [Tool("go", ("go list -m >/dev/null",) if is_binding else (), version)]


def _suites(root: Folder, below: list[Folder]) -> list[Suite]:
    return [one for folder in (root, *below) for one in go_suites(folder)]


FINDER = Finder(("go.mod", "go.work"), go, _suites)
