"""What a command is handed: its invocation, with the forge and the project, each opened on first use."""

from __future__ import annotations

import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from miyabi_cli.invocation import Invocation

if TYPE_CHECKING:
    from miyabi_agents.project import Project
    from miyabi_github import Forge


class Session(Invocation):
    def at(self, folder: Path) -> Session:
        """A session for another folder that reports, plans and ends with this one."""
        other = Session(self.host, self.options, self.writes)
        other.cwd, other.progress, other.emit, other.cleanup = folder, self.progress, self.emit, self.cleanup
        return other

    @cached_property
    def forge(self) -> Forge:
        from miyabi_cli.forges import open_forge

        return open_forge(self)

    @cached_property
    def project(self) -> Project:
        from miyabi_agents.project import Project
        from miyabi_workspace import cache_folder

        state = self.checkout.git_dir / "miyabi"
        cache = cache_folder(self.checkout.git_dir, self.host.env)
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
