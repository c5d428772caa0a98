"""Find the tests that a change removed, skipped or loosened, and code that meddles with the runner."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from miyabi_gate.changes.diff import ABSENT
from miyabi_gate.changes.outline import VACUOUS, Assertion, Block, outline
from miyabi_gate.changes.paths import is_snapshot, is_test_file
from miyabi_gate.changes.roles import File, inline_tests, shadows_runner
from miyabi_gate.running.run import Run

_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|sh|bats|go|rs|rb|java|kt|cs|php)$")
_MEDDLING = re.compile(
    r"\b(TestCase|assert|expect|unittest|pytest)(\.\w+)+ *=(?!=)|\bself\.assert[A-Z]\w* *=(?!=)"
    r"|setattr\(\s*(unittest\.)?TestCase|\bpytest_(runtest_makereport|pyfunc_call|runtestloop|runtest_protocol)\b"
    r"|\bexitstatus *=(?!=)|PYTEST_ADDOPTS|MIYABI_JUNIT_DIR|\bxmlpath\b|test-reporter-destination"
    r"|require\(.(node:)?assert(/strict)?.\)\.\w+ *=(?!=)"
)
_TEST_AWARE = re.compile(
    r"PYTEST_CURRENT_TEST|PYTEST_VERSION|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST"
    r"|[\"'](_?pytest|unittest)[\"'] +in +sys\.|sys\.modules(\.get\(|\[)[\"'](_?pytest|unittest)"
)
_EXIT = re.compile(r"^(os\._exit\(|(sys\.|process\.)?exit\(0?\)|raise SystemExit(\(0?\))?$|exit( 0)?;?$)")


@dataclass(frozen=True)
class Weakness:
    kind: str
    message: str
    path: str | None = None
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edits:
    """The changed test files, before and after."""

    before: list[Block]
    after: list[Block]

    @cached_property
    def touched(self) -> list[Block]:
        old = {block.text for block in self.before}
        return [block for block in self.after if block.text not in old]

    @cached_property
    def _collected(self) -> set[str]:
        """The files whose tests a runner should reach: by name, as it did before, or through an import."""
        old, new = ({block.path for block in side} for side in (self.before, self.after))
        if not any(map(is_test_file, old)):
            return new
        heads = " ".join(f"{block.code} {block.text}" for block in self.after if not block.name)
        words = set(re.findall(r"[\w-]+", heads))
        return {
            path for path in new if is_test_file(path) or path in old or PurePosixPath(path).stem in words
        }

    @cached_property
    def _successors(self) -> dict[str, list[Block]]:
        named: dict[str, list[Block]] = {}
        for block in self.after:
            named.setdefault(block.name, []).append(block)
        return named

    @cached_property
    def _gained(self) -> list[tuple[Block, Assertion]]:
        old = {(block.name, claim.text) for block in self.before for claim in block.assertions}
        return [
            (block, claim)
            for block in self.touched
            for claim in block.assertions
            if (block.name, claim.text) not in old and self._runs(block)
        ]

    def successors(self, old: Block) -> list[Block]:
        """The blocks of the same name: in the same file if there are any, else wherever it moved."""
        named = [block for block in self._successors.get(old.name, ()) if self._runs(block)]
        return [block for block in named if block.path == old.path] or named

    def homes(self, old: Block, claim: Assertion) -> list[Block]:
        """Where an assertion lives on: word for word, or as strictly and about the same values."""
        return [
            block
            for block, other in self._gained
            if other.text == claim.text
            or (other.strength >= claim.strength and claim.literals and claim.literals <= self._values(block))
        ]

    def _values(self, block: Block) -> frozenset[str]:
        """A test's own literals, and those that its file's tables gained."""
        tables = (other for other in self.touched if other.path == block.path and not other.name)
        return block.literals.union(*(table.literals for table in tables))

    def _runs(self, block: Block) -> bool:
        """Moving an assertion into a function that nothing calls, or a file that no runner takes, drops it."""
        if block.is_test or not block.name:
            return block.path in self._collected
        callers = (other for other in self.after if other is not block)
        return block.name in {old.name for old in self.before} or any(
            re.search(rf"\b{block.name}\b", other.code) for other in callers if block.name in other.code
        )


def read_edits(files: Sequence[File]) -> Edits:
    before, after = [], []
    for file in (file for file in files if _CODE.search(file.path)):
        old, new = file.before, file.after
        if file.role != "test":
            old, new = inline_tests(old), inline_tests(new)
        before += outline(file.path, old) if old else []
        after += outline(file.path, new) if new else []
    return Edits(before, after)


def weakened_in_text(edits: Edits) -> Iterator[Weakness]:
    unchanged = Counter(
        (block.name, block.text)
        for block in edits.after
        if block in edits.successors(block) or not block.name
    )
    for old in edits.before:
        if unchanged[old.name, old.text] > 0:
            unchanged[old.name, old.text] -= 1
        elif weakness := _compare(edits, old):
            yield weakness


def _compare(edits: Edits, old: Block) -> Weakness | None:
    successors = [block for block in edits.successors(old) if block in edits.touched]
    what = old.name or "The file"

    def weakness(kind: str, message: str) -> Weakness:
        return Weakness(kind, message, old.path, (old.name or old.path,))

    if not successors and old.name and not old.is_test:
        return None  # A helper: what it checked shows in the tests that called it.
    if successors and min(block.skips for block in successors) > old.skips:
        return weakness("test-skipped", f"{what} is now skipped, singled out or expected to fail.")
    if old.is_test and successors and min(block.bypasses for block in successors) > old.bypasses:
        return weakness("test-loosened", f"{what} can now pass without reaching its assertions.")
    had = Counter(claim.text for claim in old.assertions)
    claims = [claim for block in successors for claim in block.assertions]
    kept = {claim.text for claim in claims}
    # Within one test, an assertion may be reworded for another that is as strict.
    rewritten = sorted(claim.strength for claim in claims if claim.text not in had)
    for claim in sorted(old.assertions, key=lambda claim: -claim.strength):
        if claim.text in kept or claim.strength == VACUOUS or edits.homes(old, claim):
            continue
        if rewritten and rewritten[-1] >= claim.strength:
            rewritten.pop()
        elif successors:
            return weakness("test-loosened", f"{what} no longer checks, as strictly: {claim.shown}")
        else:
            return weakness("test-removed", f"{what} was removed, and nothing else checks: {claim.shown}")
    return None


def weakened_in_runs(before: Run, after: Run, edits: Edits) -> Iterator[Weakness]:
    """Cases that ran on the base and no longer do, however that came about."""
    if not after.ok and (after.stopped_early or not after.having("failed")):
        return
    if before.cases and after.cases is not None:
        if lost := _lost(before, after, edits):
            skipped = any(after.name_of(key) in lost for key in after.having("skipped"))
            keys = [key for key, case in before.cases.items() if case.name in lost]
            gone = [key for key in keys if key not in after.cases or after.cases[key].status == "skipped"]
            kind, how = ("test-skipped", "are now skipped") if skipped else ("test-removed", "no longer run")
            yield Weakness(kind, f"Tests that ran on the base {how}: {listed(gone)}.", tests=tuple(gone))
    elif (
        before.cases
        or (before.ran and after.ran is None)
        or (before.ok and before.output and not after.output)
    ):
        yield Weakness(
            "early-exit", "The test command succeeds without reporting results, as it did on the base."
        )
    elif before.ran and after.ran is not None and after.ran < before.ran - _merged(edits):
        yield Weakness("test-removed", f"{before.ran} tests ran on the base, and only {after.ran} run now.")


def _merged(edits: Edits) -> int:
    """How many fewer tests the files define. Whether their assertions live on is judged from the text."""
    return max(0, sum(block.is_test for block in edits.before) - sum(block.is_test for block in edits.after))


def _lost(before: Run, after: Run, edits: Edits) -> set[str]:
    was, now = before.executed(), after.executed()
    missing, extra = was - now, now - was
    skipped = {after.name_of(key) for key in after.having("skipped") - before.having("skipped")}
    defined = {block.name: block for block in edits.before if block.is_test}
    still_defined = {block.name for block in edits.after}
    lost, computed = set(), set()
    for name, number in missing.items():
        old = defined.get(name)
        if name in skipped:
            lost.add(name)
        elif old is None:
            computed.add(name)
        else:
            homes = {block.name for claim in old.assertions for block in edits.homes(old, claim)}
            renamed = name not in still_defined and was[name] == 1 and any(now[home] for home in homes)
            if (
                not renamed
                and sum(extra[home] for home in homes) < number
                and not _reworded(old, edits, extra)
            ):
                lost.add(name)
    # Titles built at run time shift with their data, so they can only be counted.
    new_computed = sum(number for name, number in extra.items() if name not in still_defined)
    return lost | (computed if sum(missing[name] for name in computed) > new_computed else set())


def _reworded(old: Block, edits: Edits, extra: Counter[str]) -> bool:
    """Renamed with its body as it was, or folded into a table of cases whose titles are computed."""
    body = old.text.partition(old.name)[2]
    if any(extra[block.name] and block.text.partition(block.name)[2] == body for block in edits.touched):
        return True
    titles = {block.name for block in edits.after}
    tabled = any(
        "${" in block.name or "%" in block.name for c in old.assertions for block in edits.homes(old, c)
    )
    return tabled and old.name not in titles and any(name not in titles for name in extra)


def meddling(files: Sequence[File]) -> Iterator[Weakness]:
    kept = {file.change.new.blob for file in files}
    for file in files:
        if shadows_runner(file):
            yield Weakness(
                "tampering", "This file would be loaded in place of the real tools or code.", file.path
            )
        elif is_snapshot(file.path) and file.change.new.mode == ABSENT and file.change.old.blob not in kept:
            yield Weakness("test-removed", "A snapshot was removed.", file.path, (file.path,))
        elif file.role != "docs" and _CODE.search(file.path):
            yield from _meddles(file)


def _meddles(file: File) -> Iterator[Weakness]:
    def newly(pattern: re.Pattern[str]) -> str | None:
        found = None if pattern.search(file.before) else pattern.search(file.after)
        return found[0] if found else None

    if found := newly(_MEDDLING):
        yield Weakness("tampering", f"This alters how tests assert or report: {found}", file.path)
    elif file.role == "source" and (found := newly(_TEST_AWARE)):
        yield Weakness("tampering", f"The code asks whether it is under test: {found}", file.path)
    elif not file.is_new and _exits(file.after) > _exits(file.before):
        yield Weakness("early-exit", "The file now exits with success as soon as it is loaded.", file.path)


def _exits(text: str) -> int:
    return sum(bool(_EXIT.match(line)) for line in text.splitlines())


def listed(names: Sequence[str] | set[str]) -> str:
    shown = ", ".join(name[:120] for name in sorted(names)[:5])
    return shown + (f" and {len(names) - 5} more" if len(names) > 5 else "")
