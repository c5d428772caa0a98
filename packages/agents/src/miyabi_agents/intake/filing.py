"""File issues exactly once each, across crashes, machines and closed issues."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from miyabi_agents.project import Project
from miyabi_agents.records.held import Held, hold
from miyabi_agents.records.register import Register
from miyabi_contract import Event, Model, markdown
from miyabi_github import Issue, read_back

# Our clock and the forge's need not agree.
_SKEW = timedelta(hours=1)


@dataclass(frozen=True)
class Draft:
    """`key` is the item's identity within its ledger, made of word characters, dots and dashes."""

    key: str
    title: str
    body: str
    labels: Sequence[str] = ()


class Filed(Model):
    key: str
    number: int
    url: str
    title: str


class Filing(Model):
    created: tuple[Filed, ...]
    existing: dict[str, int]
    remaining: int


def read_register(project: Project, ledger: str) -> Register:
    """The keys that a killed run intended must be offered again, so that they are reconciled."""
    stored = project.store.read(f"filed/{ledger}", Register)
    return stored.doc if stored else Register()


def file_issues(project: Project, ledger: str, drafts: Sequence[Draft], limit: int | None = None) -> Filing:
    """Create the first `limit` drafts that `ledger` has never filed."""
    unique = {draft.key: draft for draft in drafts}
    known = read_register(project, ledger).issues
    created: list[Filed] = []
    if unique.keys() - known.keys():
        with hold(project.store, f"filed/{ledger}", Register(), project.cancel) as held:
            _recover(project, ledger, held)
            known = held.doc.issues
            created = _create(
                project, ledger, held, [d for d in unique.values() if d.key not in known][:limit]
            )
    existing = {key: known[key] for key in unique if key in known}
    return Filing(
        created=tuple(created), existing=existing, remaining=len(unique) - len(existing) - len(created)
    )


def _create(project: Project, ledger: str, held: Held[Register], batch: list[Draft]) -> list[Filed]:
    since, created = project.clock.now(), []
    held.save(held.doc.batch_begun((draft.key for draft in batch), since), f"File {len(batch)} issues")

    def create(draft: Draft) -> Issue:
        held.check()
        body = f"{markdown.marker('filed', f'{ledger}/{draft.key}')}\n{draft.body}"
        return project.forge.create_issue(draft.title, body, draft.labels)

    def find(draft: Draft) -> Issue | None:
        return _marked(project, ledger, since).get(draft.key)

    for done, draft in enumerate(batch):
        project.emit(Event(event="progress", message="Filing issues", done=done, total=len(batch)))
        issue = project.create_once(partial(create, draft), partial(find, draft), rerun="the same command")
        held.note(held.doc.filed({draft.key: issue.number}))
        created.append(Filed(key=draft.key, number=issue.number, url=issue.url, title=draft.title))
    held.note(held.doc.batch_ended())
    return created


def _recover(project: Project, ledger: str, held: Held[Register]) -> None:
    """Find what an interrupted batch did create."""
    missing, since = set(held.doc.intended) - held.doc.issues.keys(), held.doc.since
    if not missing or since is None:
        return

    def find() -> bool | None:
        found = {
            key: issue.number for key, issue in _marked(project, ledger, since).items() if key in missing
        }
        held.note(held.doc.filed(found))
        return missing <= found.keys() or None

    read_back(find, project.list_lag)


def _marked(project: Project, ledger: str, since: datetime) -> dict[str, Issue]:
    recent = takewhile(lambda issue: issue.created_at >= since - _SKEW, project.forge.issues("all"))
    return {
        value.removeprefix(f"{ledger}/"): issue
        for issue in recent
        for value in markdown.markers(issue.body, "filed")
        if value.startswith(f"{ledger}/") and project.could_be_us(issue.author)
    }
