"""Remove what is no longer needed: dead workers' checkouts, and the records of long-closed issues."""

from datetime import timedelta

from miyabi_agents.project import Project
from miyabi_agents.records import budget
from miyabi_agents.records.record import Record
from miyabi_agents.workspace import remove_tree
from miyabi_contract import Code, MiyabiError
from miyabi_process import is_dead, process_id

KEPT = timedelta(days=30)


def prune(project: Project) -> None:
    prune_workspaces(project)
    store, cutoff = project.store, project.clock.now() - KEPT
    records = store.read_all("issues", Record)
    unfinished = {found.doc.issue for found in records.values() if found.doc.state != "done"}
    for name, found in records.items():
        record = found.doc
        # A parent in flight still counts its children's spending.
        if (
            record.finished_at
            and record.finished_at < cutoff
            and record.root not in unfinished
            and _closed(project, record)
        ):
            store.delete(f"issues/{name}", found.sha)
            remove_tree(project.state / "transcripts" / name)
    for name, ledger in store.read_all("budget", budget.Ledger).items():
        if f"budget/{name}" < budget.day(cutoff):
            store.delete(f"budget/{name}", ledger.sha)


def prune_workspaces(project: Project) -> None:
    machine = process_id().partition(":")[0]
    for folder in project.workspaces.glob("*-*"):
        if (pid := folder.name.partition("-")[0]).isdigit() and is_dead(f"{machine}:{pid}"):
            remove_tree(folder)


def _closed(project: Project, record: Record) -> bool:
    try:
        return project.forge.issue(record.issue).state == "closed"
    except MiyabiError as error:
        if error.code is Code.ISSUE_NOT_FOUND:
            return True
        raise
