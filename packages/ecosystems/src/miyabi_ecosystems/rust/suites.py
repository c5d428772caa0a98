"""Crates and Cargo workspaces."""

import re
import shlex

from miyabi_ecosystems.suites.folder import Folder, at, strings
from miyabi_ecosystems.suites.model import Found, Suite, Toolchain
from miyabi_ecosystems.suites.suite import Finder, suite
from miyabi_ecosystems.suites.tools import Tool, pinned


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


def _suites(root: Folder, below: list[Folder]) -> list[Suite]:
    return [one for folder in (root, *below) for one in rust_suites(folder)]


FINDER = Finder(("Cargo.toml",), rust, _suites)
