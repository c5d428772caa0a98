"""What every view and action is handed."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from miyabi_agents.project import Project
from miyabi_web.jobs import Job, Jobs
from miyabi_web.readings import Read, Readings, Staleness

T = TypeVar("T")
Values = dict[str, Any]


@dataclass(frozen=True)
class Site:
    """`root` starts every path."""

    project: Project
    root: str
    readings: Readings
    jobs: Jobs


class ViewRequest:
    """One request for a view."""

    def __init__(self, site: Site, query: Mapping[str, str], number: int = 0) -> None:
        self.site, self.project, self.query, self.number = site, site.project, query, number
        # Taken before anything is read, so that no job is shown as ended beside what was read while it ran.
        self.jobs = site.jobs.snapshot()
        self.staleness = Staleness()

    def jobs_about(self, *numbers: int | None) -> list[Job]:
        return [job for job in self.jobs if job.concerns(*numbers)]

    def read(self, key: Hashable, read: Callable[[T | None], Read[T]]) -> T:
        return self.site.readings.get(key, read, self.staleness)
