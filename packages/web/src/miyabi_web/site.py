"""What every view and action is handed."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from miyabi_agents.project import Project
from miyabi_contract import MiyabiError
from miyabi_web.jobs import Jobs
from miyabi_web.readings import Read, Readings

T = TypeVar("T")
Values = dict[str, Any]


@dataclass(frozen=True)
class Site:
    """`root` starts every path."""

    project: Project
    root: str
    readings: Readings
    jobs: Jobs


@dataclass(frozen=True)
class ViewRequest:
    """One request for a view. `problems` gathers why parts of it are out of date."""

    site: Site
    query: Mapping[str, str]
    number: int = 0
    problems: list[MiyabiError] = field(default_factory=list)

    @property
    def project(self) -> Project:
        return self.site.project

    def read(self, key: Hashable, read: Callable[[T | None], Read[T]]) -> T:
        return self.site.readings.get(key, read, self.problems)
