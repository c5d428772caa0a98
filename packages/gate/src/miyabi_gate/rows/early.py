"""Run the tests near a change first, so that a long suite need not end before a failure is known."""

from miyabi_ecosystems.results import select_files
from miyabi_gate.commands import Check
from miyabi_gate.rows.failures import fail_alone
from miyabi_gate.rows.subject import Subject
from miyabi_gate.running.run import Run

# With a larger share of the test files, little time would be saved.
_LARGEST_SHARE = 1 / 4


def broken_nearby(subject: Subject, test: Check) -> tuple[Check, Run, frozenset[str]] | None:
    """Old tests that fail on the change, and that pass on the base when they are selected in the same way."""
    files = set(filter(test.covers, subject.nearby))
    if not subject.watcher.has_probes or not 0 < len(files) <= _LARGEST_SHARE * len(subject.tree.test_code):
        return None
    checkout, selection = subject.checkout, select_files(subject.tree.texts(files))
    watched = subject.watcher.watch(test, selection, files).run if selection else None
    if not (watched and watched.is_selectable and watched.having("failed")):
        return None
    # The probes may be to blame.
    plain = checkout.run(subject.candidate, test, selection)
    if plain.hindered or plain.outcome == "timed-out" or not plain.having("failed"):
        return None
    broken = plain.having("failed") & checkout.run(checkout.base, test, selection).having("passed")
    lasting = broken and fail_alone(checkout, subject.candidate, test, plain, broken)
    return (test, plain, frozenset(broken)) if lasting else None
