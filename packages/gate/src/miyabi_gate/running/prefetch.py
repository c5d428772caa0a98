"""Download beforehand what a check's runner would download itself, since a check reaches no registry."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from miyabi_ecosystems.shell.commands import simple_commands
from miyabi_ecosystems.suites.packaging import Fetch
from miyabi_ecosystems.table import WITH_SUITES
from miyabi_gate.commands import Check
from miyabi_workspace import Access, Runner

_ALREADY_OFFLINE = {"--offline", "--no-sync", "--no-install", "--no", "--skip-env-install"}


def in_folder(folder: str, command: str) -> list[str]:
    return ["sh", "-c", command if folder == "." else f"cd ./{shlex.quote(folder)} || exit\n{command}"]


def fetches(check: Check, root: Path) -> list[Fetch]:
    found: list[Fetch] = []
    folder = check.dir
    for words in simple_commands(check.command):
        if words[0] == "cd" and words[1:]:
            folder = str(Path(folder, words[1]))
        elif not _ALREADY_OFFLINE.intersection(words):
            found += (fetch for one in WITH_SUITES for fetch in one.packaging.fetches(words, folder, root))
    return found


def prefetch(
    runner: Runner,
    needed: Sequence[Fetch],
    root: Path,
    *,
    pass_env: Sequence[str],
    set_env: Mapping[str, str],
    timeout: float,
) -> list[str]:
    """The hosts that were refused. A failure is left to the check, which may not need what is missing."""
    refused: list[str] = []
    for fetch in needed:
        # It lies in the caches, so it is undone together with what it stands for.
        stamp = (
            runner.extra_writable[0] / f"fetched-{fetch.key}" if fetch.key and runner.extra_writable else None
        )
        if stamp and stamp.exists():
            continue
        argv, access = in_folder(fetch.folder, fetch.command), Access(root, registries=True, set_up=True)
        done = runner.run(argv, access, timeout=timeout, pass_env=pass_env, set_env=set_env)
        refused += () if done.ok else done.refused
        if stamp and done.ok:
            with suppress(OSError):
                stamp.mkdir()
    return refused
