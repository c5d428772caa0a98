"""node:test, vitest, jest, mocha, ava and tap, reached through a preload in NODE_OPTIONS."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from miyabi_ecosystems.node import ECOSYSTEM
from miyabi_ecosystems.results.cases import Case, whole_file
from miyabi_ecosystems.results.installing import add_shim, copy_hooks, in_front
from miyabi_ecosystems.results.records import read

__all__ = ["cases_in", "install", "read"]


def cases_in(path: str, text: str) -> list[Case]:
    return [whole_file(path, runner) for runner in ECOSYSTEM.runners]


def install(folder: Path, env: Mapping[str, str], only: Sequence[Case] | None) -> dict[str, str]:
    add_shim("node", "node", folder, env)
    preload = json.dumps(str(copy_hooks("node", folder) / "preload.cjs"), ensure_ascii=False)
    return in_front(f"--require {preload}", env, "NODE_OPTIONS", " ")
