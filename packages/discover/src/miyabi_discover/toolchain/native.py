"""Go, Rust and make, whose commands hardly vary."""

import re

from miyabi_discover.toolchain.folder import Folder, at
from miyabi_discover.toolchain.model import Found, Toolchain

_RULE = re.compile(r"^([\w./ -]+?) *::?(?![:=])", re.M)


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
