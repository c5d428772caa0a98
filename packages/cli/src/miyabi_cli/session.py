"""What one command may use, each part built when it is first asked for."""

from __future__ import annotations

import hashlib
import os
import select
import tempfile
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
    from miyabi_agents.project import Project
    from miyabi_github import Forge


@dataclass(frozen=True)
class Checkout:
    """`git_dir` is the common one, which linked worktrees share."""

    root: Path
    git_dir: Path


class Session:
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

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        with self.cleanup:
            self.progress.finish(succeeded=error is None)

    def at(self, folder: Path) -> Session:
        """A session for another folder that reports, plans and ends with this one."""
        other = Session(self.host, self.options, self.writes)
        other.cwd, other.progress, other.emit, other.cleanup = folder, self.progress, self.emit, self.cleanup
        return other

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

    @cached_property
    def forge(self) -> Forge:
        from miyabi_cli.forges import open_forge

        return open_forge(self)

    @cached_property
    def project(self) -> Project:
        from platformdirs import user_cache_path

        from miyabi_agents.project import Project

        state = self.checkout.git_dir / "miyabi"
        # Workspaces stay out of the checkout, where tools would find its files by looking upwards.
        caches = self.host.env.get("XDG_CACHE_HOME") or user_cache_path()
        cache = Path(caches, "miyabi", hashlib.sha256(bytes(state)).hexdigest()[:12])
        if self.writes.dry_run:
            state = cache = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="miyabi-")))
        host = self.host
        return Project(
            self.checkout.root,
            state,
            cache,
            self.config,
            self.forge,
            host.env,
            host.clock,
            host.cancel,
            self.emit,
            self.writes,
        )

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
