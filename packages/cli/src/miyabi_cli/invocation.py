"""One run of a command: its options, its folder and checkout, its configuration and its progress."""

from __future__ import annotations

import os
import select
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from miyabi_cli.host import Host
from miyabi_cli.notice import notice_for
from miyabi_cli.options import Options
from miyabi_cli.progress import Progress
from miyabi_contract import Code, MiyabiError, Notice, Writes, one_line
from miyabi_process import Git

if TYPE_CHECKING:
    from miyabi_agents.config import Config


@dataclass(frozen=True)
class Checkout:
    """`git_dir` is the common one, which linked worktrees share."""

    root: Path
    git_dir: Path


class Invocation:
    def __init__(self, host: Host, options: Options, writes: Writes) -> None:
        self.host, self.options, self.writes = host, options, writes
        self.progress = Progress(host, options)
        self.emit = self.progress.emit
        self.cleanup = ExitStack()
        self.cwd = Path(host.cwd, options.cwd or ".").resolve()
        if not self.cwd.is_dir():
            raise MiyabiError(Code.INVALID_FLAG_VALUE, f"{self.cwd} is not a directory", param="--cwd")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        with self.cleanup:
            self.progress.finish(error)

    @property
    def git(self) -> Git:
        return Git(self.cwd, self.host.env, self.host.cancel)

    @cached_property
    def found_checkout(self) -> Checkout | None:
        found = self.git.attempt("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        if "dubious ownership" in found.err:
            raise MiyabiError(Code.GIT_ERROR, found.err.strip())
        return Checkout(*map(Path, found.out.splitlines())) if found.ok else None

    @property
    def checkout(self) -> Checkout:
        if self.found_checkout is None:
            raise MiyabiError(Code.NO_GIT_REPOSITORY, f"{self.cwd} is not inside a git repository")
        return self.found_checkout

    @cached_property
    def config(self) -> Config:
        from miyabi_agents.config import load_config

        return load_config(self.found_checkout.root if self.found_checkout else self.cwd)

    def notice(self) -> Notice | None:
        """Only for commands that have looked for the checkout anyway, so that it costs the others nothing."""
        checkout = vars(self).get("found_checkout")
        return notice_for(checkout.root) if checkout and self.options.notice else None

    def confirm(self, question: str, *, suggestion: str | None = None) -> None:
        """Go on after --yes, in a dry run, or if the person at the terminal agrees."""
        if self.options.yes or self.writes.dry_run:
            return
        stdin, stderr = self.host.stdin, self.host.stderr
        if stdin and stdin.isatty() and stderr.isatty():
            self.progress.clear()
            stderr.write(f"{one_line(question)} Go ahead? [y/N] ")
            stderr.flush()
            # Python resumes a read after a signal, so Ctrl-C would go unnoticed until Enter.
            while os.name == "posix" and not select.select([stdin], [], [], 0.1)[0]:
                self.host.cancel.check()
            if stdin.readline().strip().lower() in ("y", "yes"):
                return
        raise MiyabiError(Code.CONFIRMATION_REQUIRED, question, suggestion=suggestion, param="--yes")
