"""Everything that the agents need of one repository, each part built when it is first used."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from miyabi_agents.config import Config
from miyabi_agents.records.store import Store
from miyabi_agents.sandbox import Runner, open_runner
from miyabi_agents.workspace import Mirror, open_mirror
from miyabi_contract import Code, MiyabiError, Sink, Writes
from miyabi_github import Forge
from miyabi_process import Cancel, Clock, Git


@dataclass(frozen=True)
class Project:
    """`root` is the user's checkout. `state` (under its git directory) and `cache` hold only what can be lost."""

    root: Path
    state: Path
    cache: Path
    config: Config
    forge: Forge
    env: Mapping[str, str] = field(repr=False)
    clock: Clock
    cancel: Cancel
    emit: Sink
    writes: Writes

    @cached_property
    def mirror(self) -> Mirror:
        # No cancel token: an interrupted run still has to push the release of its lease.
        checkout = Git(self.root, self.env, timeout=300)
        return open_mirror(self.state / "mirror.git", checkout, self.forge.remote(), self.writes)

    @cached_property
    def store(self) -> Store:
        return Store(self.mirror, self.config.ref_prefix, self.clock)

    @cached_property
    def runner(self) -> Runner:
        objects = self.state / "mirror.git" / "objects"
        return open_runner(self.config.sandbox, self.env, self.cancel, checkout=self.root, readable=[objects])

    @property
    def workspaces(self) -> Path:
        return self.cache / "work"

    def base(self) -> str:
        """The commit at the tip of the default branch, fetched."""
        branch = self.forge.repository().default_branch
        if commit := self.mirror.head(f"refs/heads/{branch}"):
            return commit
        raise MiyabiError(Code.NO_COMMITS, f"The branch {branch} has no commits yet")
