"""What the rows that run code are given, and the mixed trees that they run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from miyabi_ecosystems.source.inline import graft_tests
from miyabi_gate.changes.diff import Entry
from miyabi_gate.changes.edits import Edits
from miyabi_gate.changes.roles import File
from miyabi_gate.running.checkout import Checkout, View
from miyabi_gate.verdict import Change, Claim


@dataclass(frozen=True)
class Subject:
    """The change as read, and the checkout in which it is run."""

    checkout: Checkout
    change: Change
    claim: Claim
    files: Sequence[File]
    edits: Edits

    @property
    def candidate(self) -> View:
        return View("the change", self.change.candidate)

    @cached_property
    def base_files(self) -> list[str]:
        return self.checkout.gate.mirror.git.paths("ls-tree", "-r", "-z", "--name-only", self.change.base)

    def old_tests_on_new_code(self) -> View:
        overlay = [file.change.old for file in self.files if file.judges]
        overlay += self._grafted((file, file.change.new, file.after, file.before) for file in self._mixed)
        return View("the change with the base's tests", self.change.candidate, tuple(overlay))

    def new_tests_on_old_code(self) -> View:
        overlay = [file.change.new for file in self.files if file.judges]
        overlay += self._grafted((file, file.change.old, file.before, file.after) for file in self._mixed)
        label = "the base with the change's tests" if overlay else "the base"
        return View(label, self.change.base, tuple(overlay))

    @property
    def brings_tests(self) -> bool:
        """Whether it changes tests that can be laid over the base's code."""
        return any(file.role == "test" for file in self.files) or any(
            graft_tests(file.path, file.before, file.after) not in (None, file.before) for file in self._mixed
        )

    @property
    def _mixed(self) -> list[File]:
        return [file for file in self.files if file.role == "source" and file.tests_changed]

    def _grafted(self, pairs: Iterable[tuple[File, Entry, str, str]]) -> list[Entry]:
        """Files that hold both code and tests, each with its code from one side and its tests from the other."""
        git, entries = self.checkout.gate.mirror.git, []
        for file, side, code, tests in pairs:
            if side.is_file and (text := graft_tests(file.path, code, tests)) is not None:
                entries.append(
                    Entry(side.path, side.mode, git("hash-object", "-w", "--stdin", stdin=text.encode()))
                )
        return entries
