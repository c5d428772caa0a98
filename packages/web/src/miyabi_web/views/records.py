"""The one reading of the records and ledgers, which costs what `status --watch` spends on them."""

from dataclasses import dataclass

from miyabi_agents.project import Project
from miyabi_agents.records.budget import Ledger
from miyabi_agents.records.lookup import with_latest_calls
from miyabi_agents.records.record import Record
from miyabi_agents.records.store import Stored
from miyabi_contract import MiyabiError
from miyabi_web.readings import Read
from miyabi_web.site import ViewRequest


@dataclass(frozen=True)
class Records:
    """`ledgers` are by day, and `unreadable` by the issue's number as text."""

    stored: dict[int, Stored[Record]]
    ledgers: dict[str, Ledger]
    unreadable: dict[str, MiyabiError]

    def of(self, number: int) -> Record:
        return self.stored[number].doc if number in self.stored else Record(issue=number)


def read_records(request: ViewRequest) -> Records:
    return request.read("records", lambda _: _read(request.project))


def _read(project: Project) -> Read[Records]:
    store = project.store
    stored = {
        found.doc.issue: Stored(with_latest_calls(store, found.doc), found.sha)
        for found in store.read_all("issues", Record).values()
    }
    ledgers = {day: found.doc for day, found in store.read_all("budget", Ledger).items()}
    return Read(Records(dict(sorted(stored.items())), ledgers, store.unreadable("issues")))
