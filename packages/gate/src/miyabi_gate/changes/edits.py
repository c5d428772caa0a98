"""The tests that a change touches, before and after."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from miyabi_ecosystems.source.blocks import Assertion, Block, outline
from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.table import language_of
from miyabi_gate.changes.paths import belongs_to_tests, is_test_file, matches
from miyabi_gate.changes.reach import Reach
from miyabi_gate.changes.roles import File
from miyabi_gate.changes.scope import Scope, Side, find_scope

_OTHER_CODE = (
    "*.{rb,java,kt,cs,php,swift,scala,c,cc,cpp,lua,exs,dart,bats,pl,t,coffee,groovy,zig,hs,clj,ml,feature}"
)
# Runners take these whatever they are called.
_TAKEN_BY_PLACE = "*.rs **/{test,__tests__}/*.{js,jsx,ts,tsx,[cm][jt]s}"
_DATA_FOLDERS = {"testdata", "fixtures", "__fixtures__", "data", "snapshots", "__snapshots__"}


@dataclass(frozen=True)
class Edits:
    """`before` and `after` are the blocks of the changed test code. `unread` is test code known only as lines."""

    before: list[Block]
    after: list[Block]
    files: Sequence[File] = ()
    unread: Sequence[File] = ()

    @cached_property
    def touched(self) -> list[Block]:
        """The blocks that are new or altered. One that only moved is neither."""
        old = Counter(map(_identity, self.before))
        placed = {(block.path, _identity(block)) for block in self.before}
        found = []
        for block in sorted(self.after, key=lambda block: (block.path, _identity(block)) not in placed):
            old[_identity(block)] -= 1
            if old[_identity(block)] < 0:
                found.append(block)
        return found

    @cached_property
    def altered(self) -> list[Block]:
        """The old blocks that do not live on as they were."""
        new = Counter(_identity(block) for block in self.after if self.is_run(block))
        placed = {(block.path, _place(block), _identity(block)) for block in self.after}
        found = []
        for block in sorted(
            self.before, key=lambda block: (block.path, _place(block), _identity(block)) not in placed
        ):
            new[_identity(block)] -= 1
            if new[_identity(block)] < 0:
                found.append(block)
        return found

    @cached_property
    def data(self) -> list[File]:
        """The changed snapshots and other files that tests read."""
        code = {block.path for block in (*self.before, *self.after)} | {file.path for file in self.unread}
        tests = (file for file in self.files if belongs_to_tests(file.path) and file.path not in code)
        return [file for file in tests if not is_code(file.path)]

    def affected(self, side: Side) -> Scope:
        """Which of one side's tests may behave otherwise than the other side's."""
        return find_scope(side, self.before, self.after, self.files, self.data, bool(self.unread))

    @cached_property
    def gained(self) -> list[tuple[Block, Assertion]]:
        old = Counter((block.name, claim.text) for block in self.altered for claim in block.assertions)
        found = []
        for block in filter(self.is_run, self.touched):
            for claim in block.assertions:
                old[block.name, claim.text] -= 1
                if old[block.name, claim.text] < 0:
                    found.append((block, claim))
        return found

    @cached_property
    def gained_rows(self) -> list[tuple[Block, Code]]:
        old = {(block.name, row.text) for block in self.altered for row in block.rows}
        blocks = filter(self.is_run, self.touched)
        return [(block, row) for block in blocks for row in block.rows if (block.name, row.text) not in old]

    def successors(self, old: Block) -> list[Block]:
        """What an altered block became: one of its name, the nearest first, or else itself renamed."""
        alike = [block for block in self._running if block.is_test == old.is_test and block.kind != "import"]
        named = [block for block in alike if block.name == old.name and (old.name or block.kind == old.kind)]
        here = [block for block in named if block.path == old.path]
        found = [block for block in here if _place(block) == _place(old)] or here or named
        if found or not old.name:
            return found
        fresh = [block for block in alike if (block.path, block.name) not in self._old_names]
        same = [block for block in fresh if body_of(block) == body_of(old)]
        if not same and old.within and old.within.kind == "hook":
            # The title of a test in a loop is computed, so it is known by its loop.
            same = [block for block in fresh if block.within and block.within.text == old.within.text]
        inputs = {call.code.text for call in Reach(old).subjects(old.code) if call.code.literals}
        return same or [block for block in fresh if inputs and all(text in block.text for text in inputs)][:1]

    def homes(self, old: Block, claim: Assertion) -> list[Block]:
        """Where an assertion lives on: word for word, or as strictly and about the same values."""
        values = claim.code.literals
        inputs = [call.code.text for call in Reach(old).subjects(claim.code) if call.code.literals]
        found = [
            block
            for block, other in self.gained
            if (other.text == claim.text and other.guarded <= claim.guarded)
            or (
                other.text != claim.text
                and other.covers(claim)
                and self._is_about(block, other, values, inputs)
            )
        ]
        return found + [block for block, row in self.gained_rows if values and values <= row.literals]

    def _is_about(self, block: Block, claim: Assertion, values: frozenset[str], inputs: list[str]) -> bool:
        if inputs and all(text in claim.text for text in inputs):
            return True
        rows = (
            row.literals for owner, row in self.gained_rows if owner.path == block.path and not owner.is_test
        )
        return bool(values) and values <= block.code.literals.union(*rows)

    def is_run(self, block: Block) -> bool:
        """Moving an assertion into a function that nothing calls, or a file that no runner takes, drops it."""
        if block.kind != "helper" or not block.name:
            return block.path in self._collected
        return (block.path, block.name) in self._old_names or self._uses[block.name] > 1

    @cached_property
    def _running(self) -> list[Block]:
        return list(filter(self.is_run, self.touched))

    @cached_property
    def _old_names(self) -> set[tuple[str, str]]:
        return {(block.path, block.name) for block in self.before}

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(name for block in self.after for name in block.code.names | block.code.strings)

    @cached_property
    def _collected(self) -> set[str]:
        """The files whose tests a runner should reach: by name, as it did before, or through an import."""
        old, new = ({block.path for block in side} for side in (self.before, self.after))
        if not any(map(is_test_file, old)):
            return new
        imports = [block.code for block in self.after if not block.is_test]
        named = {PurePosixPath(word).stem for code in imports for word in code.names | code.strings}
        return {
            path
            for path in new
            if is_test_file(path)
            or path in old
            or matches(_TAKEN_BY_PLACE, path)
            or PurePosixPath(path).stem in named
        }


def read_edits(files: Sequence[File]) -> Edits:
    before, after, unread = [], [], []
    for file in files:
        whole = belongs_to_tests(file.path)
        if not is_code(file.path) or not (whole or (file.tests_changed and file.role != "runner")):
            continue
        old, new = (
            outline(file.path, text, inline=not whole) if text else [] for text in (file.before, file.after)
        )
        if old is None or new is None:
            unread.append(file)
        else:
            before += old
            after += new
    return Edits(before, after, files, unread)


def body_of(block: Block) -> str:
    """Its text, less its name."""
    return (
        block.text.replace(repr(block.name), "", 1)
        if repr(block.name) in block.text
        else (block.text.replace(f" {block.name} ", " ", 1))
    )


def is_code(path: str) -> bool:
    """Rather than a sample that tests read, which may be in any language."""
    known = language_of(path) is not None or matches(_OTHER_CODE, path)
    return is_test_file(path) or (known and _DATA_FOLDERS.isdisjoint(path.split("/")[:-1]))


def _identity(block: Block) -> tuple[str, str, int]:
    return block.name, block.text, block.skips


def _place(block: Block) -> tuple[str, ...]:
    return tuple(outer.name for outer in block.around)
