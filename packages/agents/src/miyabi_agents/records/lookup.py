"""Find the records of an issue or a pull request."""

from miyabi_agents.records.kept import kept_by
from miyabi_agents.records.names import issue_of, record_name, review_name
from miyabi_agents.records.record import Record, ReviewRecord
from miyabi_agents.records.store import Store
from miyabi_github import PullRequest


def issue_record(store: Store, number: int) -> Record | None:
    stored = store.read(record_name(number), Record)
    return stored.doc if stored else None


def with_latest_calls(store: Store, record: Record) -> Record:
    """With the calls as its holder, running or dead, has kept them on this machine without pushing."""
    unpushed = record.lease and kept_by(store, record.lease.holder)
    return record.calls_entered(*Record.migrated(unpushed.doc).calls) if unpushed else record


def any_record(store: Store, number: int) -> Record | None:
    """Of an issue, or of a pull request that was reviewed by itself."""
    stored = store.read(record_name(number), Record) or store.read(review_name(number), ReviewRecord)
    return stored.doc if stored else None


def record_behind(store: Store, pull: PullRequest) -> Record | None:
    """That of the issue whose branch `pull` is from. The issue may have another pull request by now."""
    number = issue_of(pull)
    return issue_record(store, number) if number else None


def records_of(store: Store, pull: PullRequest) -> list[Record]:
    """Those that may hold a verdict on `pull`: its issue's, then its own."""
    ours, own = record_behind(store, pull), store.read(review_name(pull.number), ReviewRecord)
    return [record for record in (ours, own and own.doc) if record]
