"""Package caches, interpreters and build caches, kept between runs and apart from the user's own.

Only what the base's commands leave in them is kept. Whatever a change or an engine wrote is undone before the
next judgement, and before the base runs again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from miyabi_workspace import Snapshot, remove_tree

_VARIABLES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "python",
    "POETRY_CACHE_DIR": "poetry",
    "PDM_CACHE_DIR": "pdm",
    "HATCH_DATA_DIR": "hatch",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "COREPACK_HOME": "corepack",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "MIYABI_JEST_CACHE": "jest",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-modules",
    "GOLANGCI_LINT_CACHE": "golangci-lint",
    "CARGO_HOME": "cargo",
    "RUSTUP_HOME": "rustup",
}
_CARGO_SETTINGS = ("config.toml", "config", "credentials.toml")


@dataclass
class Caches:
    """`builds` are folders of the checkout that are build caches too, such as cargo's `target`."""

    slot: Path
    builds: tuple[str, ...]
    # Whether untrusted code has run since they were last known to be the base's.
    soiled: bool = True

    @property
    def folder(self) -> Path:
        return self.slot / "caches"

    def variables(self, kept: Sequence[str]) -> dict[str, str]:
        """`kept` are the variables that the operator asked to have passed on as they are."""
        found = {name: str(self.folder / part) for name, part in _VARIABLES.items()}
        if " " not in str(self.folder):  # Maven splits this variable at spaces, quoted or not.
            found["MAVEN_OPTS"] = f"-Dmaven.repo.local={self.folder / 'maven'}"
        return {name: value for name, value in found.items() if name not in kept}

    def clean(self, env: Mapping[str, str]) -> bool:
        """Undo what untrusted code did. False if they had to begin again empty."""
        restored = not self.soiled or self._snapshot.restore()
        if not restored:
            for name in self._names:
                remove_tree(self.slot / name)
            remove_tree(self._snapshot.store)
            self.folder.mkdir()
            self._link_the_users(env)
        elif self.soiled:
            for name in set(self._names) - set(self._snapshot.names or ()):
                remove_tree(self.slot / name)
        self.soiled = False
        return restored

    def take_over(self, slot: Path) -> bool:
        """Start from another slot's, less the build caches, which know their files by place and checksum."""
        self.soiled = True
        return self._snapshot.take_over(
            Caches(slot, ())._snapshot,
            (slot, self.slot),
            lambda name: not name.startswith(("tree/", "caches/go-build")),
        )

    def keep(self) -> None:
        self._snapshot.save(self._names)

    @property
    def _snapshot(self) -> Snapshot:
        return Snapshot(self.slot, self.slot / "kept" / "caches")

    @property
    def _names(self) -> list[str]:
        return ["caches", *(f"tree/{name}" for name in self.builds)]

    def _link_the_users(self, env: Mapping[str, str]) -> None:
        """Their mirrors and their interpreters, which moving a tool's home would otherwise hide."""
        home = Path(env.get("HOME", "/"))
        cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
        data = Path(env.get("XDG_DATA_HOME") or home / ".local/share")
        pythons = Path(env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
        rustup = Path(env.get("RUSTUP_HOME") or home / ".rustup")
        theirs = {
            "cargo": [cargo / name for name in _CARGO_SETTINGS],
            "python": list(pythons.glob("*-*")),
            "rustup": [rustup / "settings.toml"],
            "rustup/toolchains": list(rustup.glob("toolchains/*")),
        }
        for part, paths in theirs.items():
            for path in filter(Path.exists, paths):
                (self.folder / part).mkdir(parents=True, exist_ok=True)
                (self.folder / part / path.name).symlink_to(path)
