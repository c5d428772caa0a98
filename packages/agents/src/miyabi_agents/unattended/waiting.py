"""Which issues were found waiting and cannot have stopped, so that a survey need not observe them again.

A finding stands until the forge lists the issue, its pull request or an issue that it waits for as updated, or its
record, its branch, its base or the configuration changes. A forge reports nothing else, so every survey also asks
about the CI of some pull requests, and observes the few issues that have gone longest without.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from pydantic import AwareDatetime, Field

from miyabi_agents.lifecycle import Seen
from miyabi_agents.project import Project
from miyabi_agents.records.names import branch_name
from miyabi_contract import Model
from miyabi_github import Check, Issue
from miyabi_workspace import replace_file

ALWAYS_OBSERVED = 3
# Of pull requests whose CI is running, and again of the others.
CI_POLLED = 20
_FORMAT = 1
_LIST_LIFE = timedelta(minutes=5)
_SHORT_LIST = 50
# Times come in whole seconds, and are set a moment before a write can be read.
_SLACK_SECONDS = 2


class _Finding(Model):
    """`stamp` sums up the records of `numbers` and the tips of `branches`. `observed` and `polled` count surveys."""

    numbers: tuple[int, ...]
    branches: tuple[str, ...]
    stamp: str
    waits_for: tuple[int, ...]
    ci: str | None
    ci_running: bool
    observed: int
    polled: int


class _Notes(Model):
    """The forge's updates are known up to `since`, by its own clock. The other times are by ours."""

    basis: str = ""
    surveys: int = 0
    since: AwareDatetime | None = None
    labelled: tuple[int, ...] = ()
    listed_at: AwareDatetime | None = None
    bases: str = ""
    bases_moved_at: AwareDatetime | None = None
    findings: dict[int, _Finding] = Field(default_factory=dict)


class Waiting:
    """One survey's use of the notes. `versions` are the commits of the records. Losing the file costs only time."""

    def __init__(self, project: Project, versions: Mapping[int, str]) -> None:
        self._project, self._versions = project, versions
        self._file = project.state / "waiting.json"
        self._basis = _digest(_FORMAT, project.config.model_dump_json(), project.forge.repository().url)
        self._old = old = self._load()
        is_many = len(versions) > ALWAYS_OBSERVED
        self._changes = changes = project.forge.changes(old.since) if is_many else None
        self._in_use = changes is not None
        trusted = changes and old.since and old.since <= changes.at
        self._changed = changes.numbers if changes and trusted else None
        self._labelled, self._listed_at = old.labelled, old.listed_at
        self._findings = {
            number: found
            for number, found in old.findings.items()
            if self._changed is not None and self._changed.isdisjoint(found.numbers)
        }
        self._survey = old.surveys + 1

    def labelled(self, listing: Callable[[], Mapping[int, Issue]]) -> Mapping[int, Issue | None]:
        """`listing()`, or only the numbers of its last result if that was long and nothing has been updated since."""
        now, then = self._project.clock.now(), self._listed_at
        is_fresh = self._changed == frozenset() and then and timedelta() <= now - then < _LIST_LIFE
        if is_fresh and len(self._labelled) > _SHORT_LIST:
            return dict.fromkeys(self._labelled)
        listed = listing()
        self._labelled, self._listed_at = tuple(listed), now
        return listed

    def among(self, numbers: Collection[int]) -> dict[int, tuple[int, ...]]:
        """Those of `numbers` that still wait, each with the issues that it waits for."""
        self._in_use &= len(numbers) > ALWAYS_OBSERVED
        kept = {number: found for number in numbers if self._in_use and (found := self._findings.get(number))}
        kept = {
            n: found for n, found in kept.items() if found.stamp == self._stamp(found.numbers, found.branches)
        }
        for number in sorted(kept, key=lambda number: kept[number].observed)[:ALWAYS_OBSERVED]:
            del kept[number]
        for running in (True, False):
            due = [n for n, found in kept.items() if found.ci is not None and found.ci_running is running]
            for number in sorted(due, key=lambda number: kept[number].polled)[:CI_POLLED]:
                found = kept.pop(number)
                if found.ci == _digest(*self._checks(number)):
                    kept[number] = found.but(polled=self._survey)
        self._findings = {n: found for n, found in self._findings.items() if n not in numbers} | kept
        return {number: found.waits_for for number, found in kept.items()}

    def watch(self, number: int, *, has_pull: bool) -> Callable[[Seen], None]:
        """Call this before observing, and its result if the issue waits. What changes between the two is noticed."""
        if not self._in_use:
            return lambda seen: None
        checks = self._checks(number) if has_pull else []
        moved_at, lag = self._bases[1], timedelta(seconds=self._project.forge.settle_seconds)
        # A forge takes a moment to test its pull requests against a base that has moved.
        too_soon = moved_at is not None and self._project.clock.now() < moved_at + lag

        def note(seen: Seen) -> None:
            pull = seen.pull if seen.pull and seen.pull.state == "open" else None
            if pull and (too_soon or pull.head != self._tips.get(pull.branch)):
                return
            if pull and pull.mergeable is None and not pull.draft:
                return
            related = (number, seen.pull and seen.pull.number, seen.record.parent, *seen.open)
            numbers = tuple(other for other in related if other)
            branches = (branch_name(number), *([pull.base] if pull else []))
            self._findings[number] = _Finding(
                numbers=numbers,
                branches=branches,
                stamp=self._stamp(numbers, branches),
                waits_for=seen.open,
                ci=_digest(*checks) if pull else None,
                ci_running=any(check.state == "pending" for check in checks),
                observed=self._survey,
                polled=self._survey,
            )

        return note

    def save(self, relevant: Collection[int]) -> None:
        if not (self._in_use and self._changes) or self._project.writes.dry_run:
            return
        lag = timedelta(seconds=self._project.forge.settle_seconds + _SLACK_SECONDS)
        notes = _Notes(
            basis=self._basis,
            surveys=self._survey,
            since=self._changes.at - lag,
            labelled=self._labelled,
            listed_at=self._listed_at,
            bases=self._bases[0],
            bases_moved_at=self._bases[1],
            findings={number: found for number, found in self._findings.items() if number in relevant},
        )
        with suppress(OSError):
            replace_file(self._file, notes.model_dump_json().encode())

    def _load(self) -> _Notes:
        with suppress(OSError, ValueError):
            notes = _Notes.model_validate_json(self._file.read_bytes())
            if notes.basis == self._basis:
                return notes
        return _Notes()

    @cached_property
    def _tips(self) -> dict[str, str]:
        refs = self._project.mirror.remote_refs("refs/heads/*")
        return {ref.removeprefix("refs/heads/"): commit for ref, commit in refs.items()}

    @cached_property
    def _bases(self) -> tuple[str, datetime | None]:
        """A sum of the branches that are not ours, and when it was first seen to be so."""
        old, ours = self._old, ("miyabi/", f"{self._project.config.ref_prefix.removeprefix('refs/heads/')}/")
        now = _digest(*(tip for tip in self._tips.items() if not tip[0].startswith(ours)))
        return now, self._project.clock.now() if old.bases not in ("", now) else old.bases_moved_at

    def _stamp(self, numbers: tuple[int, ...], branches: tuple[str, ...]) -> str:
        return _digest(*map(self._versions.get, numbers), *map(self._tips.get, branches))

    def _checks(self, number: int) -> list[Check]:
        head = self._tips.get(branch_name(number))
        return sorted(self._project.forge.checks(head), key=repr) if head else []


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
