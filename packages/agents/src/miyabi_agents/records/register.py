"""The register of issues that were filed, by the key of what each is about. No I/O."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Self

from miyabi_agents.records.document import Leased
from miyabi_contract import Timestamp


class Register(Leased):
    """`intended` are the keys of a batch begun at `since` whose outcome is not yet in `issues`."""

    format: int = 1
    issues: dict[str, int] = {}  # noqa: RUF012 - pydantic copies defaults
    intended: tuple[str, ...] = ()
    since: Timestamp | None = None

    def batch_begun(self, keys: Iterable[str], now: datetime) -> Self:
        return self._with(intended=tuple(keys), since=now)

    def filed(self, issues: Mapping[str, int]) -> Self:
        return self._with(issues={**self.issues, **issues})

    def batch_ended(self) -> Self:
        return self._with(intended=(), since=None)
