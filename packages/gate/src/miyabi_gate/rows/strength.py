"""The Strength row: what the tests notice when the change is undone piece by piece, or made slightly wrong."""

from dataclasses import dataclass

from miyabi_gate.rows.checks import Checked
from miyabi_gate.rows.red_green import Proved
from miyabi_gate.rows.row import Judged
from miyabi_gate.rows.subject import Subject
from miyabi_gate.verdict import Row, Strength


@dataclass(frozen=True)
class Tried(Judged):
    strength: Strength | None = None


def judge_strength(subject: Subject, checked: Checked, proved: Proved) -> Tried:
    return Tried(Row(name="strength", status="not-owed", reason="The tests' strength was not measured."))
