"""A verdict holds for the files as they were when it was begun, and not for edits made since."""

from miyabi_gate.changes.paths import is_program
from miyabi_gate.changes.weakening import listed
from miyabi_gate.context import Gate
from miyabi_gate.decision import conclude
from miyabi_gate.verdict import Finding, Verdict


def with_later_edits(gate: Gate, verdict: Verdict, tree: str) -> Verdict:
    """`tree` is the working tree as it is now."""
    git = gate.mirror.git
    edited = set(git.paths("diff-tree", "-r", "-z", "--name-only", verdict.commit, tree))
    if edited:
        # Our own output may be going to a new file at the top, as with `2> prove.log`.
        old = set(git.paths("ls-tree", "-z", "--name-only", verdict.base))
        edited = {name for name in edited if "/" in name or name in old or is_program(name)}
    if not edited:
        return verdict
    message = f"The working tree has moved on while the checks ran: {listed(edited)}. Prove it again."
    finding = Finding(row="checks", kind="tree-moved", severity="major", message=message)
    rows = tuple(
        row.but(status="unknown", reason=message) if row.name == "checks" and row.status != "failed" else row
        for row in verdict.rows
    )
    return conclude(
        verdict.but(rows=rows, findings=(finding, *verdict.findings)), gate.config.review.min_score
    )
