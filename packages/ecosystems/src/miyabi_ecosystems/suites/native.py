"""Go, Rust and make, whose commands hardly vary."""

import re
import shlex

from miyabi_ecosystems.suites.folder import Folder, at, strings
from miyabi_ecosystems.suites.model import Found, Suite, Toolchain, Version
from miyabi_ecosystems.suites.suite import suite
from miyabi_ecosystems.suites.tools import Tool, pinned

_RULE = re.compile(r"^([\w./ -]++)::?(?![:=])", re.M)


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


def rust(folder: Folder) -> Toolchain | None:
    if not folder.existing("Cargo.toml"):
        return None
    manifest = folder.table("Cargo.toml")
    scope = " --workspace" if "workspace" in manifest else ""
    has_lints = at(manifest, "lints", "clippy") or at(manifest, "workspace", "lints", "clippy")
    clippy = folder.first("clippy.toml", ".clippy.toml") or ("Cargo.toml" if has_lints else None)
    return Toolchain(
        ecosystems=("rust",),
        setup=Found(command="cargo fetch", source=folder.first("Cargo.lock") or "Cargo.toml"),
        # Without the flag, the first failing test binary hides the results of the rest.
        test=Found(command=f"cargo test{scope} --no-fail-fast", source="Cargo.toml"),
        lint=Found(command=f"cargo clippy{scope} --all-targets", source=clippy) if clippy else None,
        lockfiles=(
            *folder.existing("Cargo.toml", "Cargo.lock"),
            *folder.members(at(manifest, "workspace").get("members"), "Cargo.toml"),
        ),
    )


def rust_suites(folder: Folder) -> list[Suite]:
    chain = rust(folder)
    if chain is None:
        return []
    is_workspace = "workspace" in folder.table("Cargo.toml")
    if folder.dir != "." and not (_stands_alone(folder, is_workspace) and _has_rust_tests(folder)):
        return []
    return [
        suite(folder, chain, "a Cargo workspace" if is_workspace else "a Rust crate", _rust_version(folder))
    ]


def _stands_alone(folder: Folder, is_workspace: bool) -> bool:
    for parent in () if is_workspace else folder.upwards()[1:]:
        if "workspace" in (manifest := parent.table("Cargo.toml")):
            return parent.way_to(folder.dir) in strings(at(manifest, "workspace").get("exclude"))
    return True


def _has_rust_tests(folder: Folder) -> bool:
    sources = folder.glob(*(f"{up}{name}/**/*.rs" for up in ("", "*/", "*/*/") for name in ("src", "tests")))
    return any(re.search(r"#\[(?:\w+::)?test\b", folder.text(name)) for name in sources)


def _rust_version(folder: Folder) -> list[Tool]:
    channel = r"""(?m)^\s*channel\s*=\s*["']([\w.-]+)|\A([\w.-]+)\s*\Z"""
    version = pinned(folder, "rust", {"rust-toolchain.toml": channel, "rust-toolchain": channel})
    if version is None:
        return []
    ways = ("cargo --version", f"rustup toolchain install {shlex.quote(version.wanted)} --no-self-update")
    return [Tool("rust", ways, version)]


def make(folder: Folder) -> Toolchain | None:
    # Listed rather than probed, for the sake of file systems that ignore case.
    present = folder.glob("*akefile")
    source = next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in present), None)
    if source is None:
        return None
    targets = {name for rule in _RULE.findall(folder.text(source)) for name in rule.split()}

    def target(*names: str) -> Found | None:
        return next((Found(command=f"make {name}", source=source) for name in names if name in targets), None)

    return Toolchain(
        ecosystems=("make",),
        test=target("test", "tests", "check"),
        lint=target("lint"),
        types=target("typecheck", "type-check", "types"),
    )
