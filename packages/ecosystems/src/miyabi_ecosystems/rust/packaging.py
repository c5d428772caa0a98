"""Cargo and rustup."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from miyabi_ecosystems.suites.folder import at
from miyabi_ecosystems.suites.packaging import Fetch, Manifest, Packaging, less_dependencies, locked_fetch

_SETTINGS = ("test", "tests", "doctest", "autotests", "harness")
# rustup installs a pinned toolchain when it is first used.
_LOCKS = {
    "rust-toolchain.toml": "cargo --version",
    "rust-toolchain": "cargo --version",
    "Cargo.lock": "cargo fetch",
}


def _settings(text: str) -> object:
    manifest = tomllib.loads(text)
    tables = [
        at(manifest, "package"),
        at(manifest, "lib"),
        *manifest.get("bin", ()),
        *manifest.get("test", ()),
    ]
    return [(key, table[key]) for table in map(at, tables) for key in _SETTINGS if key in table]


def _fetches(words: list[str], folder: str, root: Path) -> Iterator[Fetch]:
    for name, command in _LOCKS.items():
        yield from locked_fetch("cargo", words, folder, root / folder / name, command)


def _users_own(env: Mapping[str, str]) -> dict[str, list[Path]]:
    home = Path(env.get("HOME", "/"))
    cargo, rustup = (
        Path(env.get("CARGO_HOME") or home / ".cargo"),
        Path(env.get("RUSTUP_HOME") or home / ".rustup"),
    )
    return {
        "cargo": [cargo / name for name in ("config.toml", "config", "credentials.toml")],
        "rustup": [rustup / "settings.toml"],
        "rustup/toolchains": list(rustup.glob("toolchains/*")),
    }


PACKAGING = Packaging(
    installers=r"\bcargo\b",
    users=r"\bcargo\b",
    manifests={"Cargo.toml": Manifest(lambda text: less_dependencies(tomllib.loads(text)), _settings)},
    fetches=_fetches,
    build_folders={"Cargo.toml": "target"},
    users_own=_users_own,
)
