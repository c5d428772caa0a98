"""Remove what is no longer needed: unwanted objects, and long-closed issues' records."""

import random
from contextlib import suppress
from datetime import datetime, timedelta

from miyabi_agents.project import Project
from miyabi_agents.records import budget
from miyabi_agents.records.record import Record, ReviewRecord
from miyabi_contract import Code, MiyabiError
from miyabi_workspace import remove_tree

KEPT = timedelta(days=30)
# Each costs a request, and a large backlog has many old records of issues that are still open.
_MOST_LOOKED_UP = 100


def prune(project: Project) -> None:
    prune_disk(project)
    store, cutoff = project.store, project.clock.now() - KEPT
    records = {
        f"{folder}/{name}": found
        for folder, kind in (("issues", Record), ("reviews", ReviewRecord))
        for name, found in store.read_all(folder, kind).items()
    }
    # A parent in flight still counts its children's spending.
    in_flight = {found.doc.issue for found in records.values() if found.doc.state not in (None, "done")}
    old = [
        (name, found)
        for name, found in records.items()
        if found.doc.visited_at
        and found.doc.visited_at < cutoff
        and not {found.doc.issue, found.doc.root} & in_flight
    ]
    for name, found in random.sample(old, min(len(old), _MOST_LOOKED_UP)):
        if _closed_before(project, found.doc, cutoff):
            store.delete(name, found.sha)
            remove_tree(project.state / "transcripts" / str(found.doc.issue))
    for name, ledger in store.read_all("budget", budget.Ledger).items():
        if f"budget/{name}" < budget.day(cutoff):
            store.delete(f"budget/{name}", ledger.sha)


def prune_disk(project: Project) -> None:
    """Next to free, but for once a day. It only saves room, so an outage puts it off."""
    with suppress(MiyabiError):
        project.mirror.tidy()


def _closed_before(project: Project, record: Record, cutoff: datetime) -> bool:
    """True too of what has been deleted."""
    try:
        if isinstance(record, ReviewRecord):
            pull = project.forge.pull_request(record.issue)
            return pull.state != "open" and (pull.updated_at or pull.created_at) < cutoff
        issue = project.forge.issue(record.issue)
    except MiyabiError as error:
        if error.code in (Code.ISSUE_NOT_FOUND, Code.PULL_REQUEST_NOT_FOUND):
            return True
        raise
    return issue.state == "closed" and (issue.closed_at or issue.updated_at) < cutoff
