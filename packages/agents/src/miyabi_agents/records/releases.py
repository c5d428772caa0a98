"""The list of releases. No I/O."""

from typing import Self

from miyabi_agents.records.document import Document
from miyabi_contract import Model, Timestamp


class Release(Model):
    """`checks` names those that passed; in a dry run none has been run."""

    commit: str
    subject: str
    checks: tuple[str, ...]
    published_at: Timestamp


class Releases(Document):
    format: int = 1
    releases: tuple[Release, ...] = ()

    def published(self, release: Release) -> Self:
        return self._with(releases=(release, *self.releases))
