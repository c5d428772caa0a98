"""Find the tests that a change removed, skipped or loosened, from their text."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from miyabi_ecosystems.source.blocks import Assertion, Block
from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.language import VACUOUS
from miyabi_gate.changes.edits import Edits


@dataclass(frozen=True)
class Weakness:
    """`line` is in the new file, or in the old one for what was removed.

    `blocks` are the old ones that it is about, each with what became of it.
    """

    kind: str
    message: str
    path: str | None = None
    tests: tuple[str, ...] = ()
    line: int | None = None
    blocks: tuple[tuple[Block, Block | None], ...] = ()
    output: str | None = None


def weakened_in_text(edits: Edits, spared: Collection[Block] = ()) -> Iterator[Weakness]:
    for old in edits.altered:
        if old not in spared and (weakness := weakness_of(edits, old)):
            yield weakness
    kept = Counter(line.strip() for file in edits.unread for line in file.after.splitlines())
    for file in edits.unread:
        for number, line in enumerate(map(str.strip, file.before.splitlines()), 1):
            kept[line] -= 1
            if line and kept[line] < 0:
                message = (
                    f"This test file cannot be parsed, and a line of it was changed or removed: {line[:160]}"
                )
                kind = "test-removed" if file.is_removed else "test-loosened"
                yield Weakness(kind, message, file.path, (file.path,), number)
                break


def weakness_of(edits: Edits, old: Block) -> Weakness | None:
    """How an altered block checks less than it did, if it does."""
    successors = edits.successors(old)
    what = old.name or "The file"

    def weakness(kind: str, message: str) -> Weakness:
        place = next((block for block in successors if block.path == old.path), old)
        blocks = ((old, next(iter(successors), None)),)
        return Weakness(kind, f"{what} {message}", old.path, (old.name or old.path,), place.line, blocks)

    if old.kind == "import" or (not successors and old.kind == "helper"):
        return None  # What a helper checked shows in the tests that called it.
    if successors and old.kind in ("test", "helper") and min(block.skips for block in successors) > old.skips:
        return weakness("test-skipped", "is now skipped, singled out or expected to fail.")
    if successors and old.assertions and min(block.bypasses for block in successors) > old.bypasses:
        return weakness("test-loosened", "can now pass without reaching its assertions.")
    if claim := _lost_assertion(edits, old, successors):
        if successors:
            return weakness("test-loosened", f"no longer makes this check, or one as strict: {claim.shown}")
        return weakness("test-removed", f"was removed, and nothing else checks: {claim.shown}")
    lost = lost_rows(edits, old)
    spare = sum(block in successors for block, _ in edits.gained_rows) + sum(
        block in successors and not block.rows for block, _ in edits.gained
    )
    if len(lost) > spare:
        return weakness(
            "test-removed", f"no longer has the case {' '.join(lost[0].nodes[0].text.split())[:160]}"
        )
    return None


def _lost_assertion(edits: Edits, old: Block, successors: list[Block]) -> Assertion | None:
    had = {claim.text for claim in old.assertions}
    claims = [claim for block in successors for claim in block.assertions]
    kept = Counter((claim.text, claim.guarded) for claim in claims)
    # Within one test, an assertion may be reworded for another that is as strict.
    reworded = sorted((claim for claim in claims if claim.text not in had), key=lambda claim: claim.strength)
    # `raises(Error, match=...)` may take over from a separate check of the message.
    reworded += [claim for claim in reworded if claim.raises and len(claim.node.arguments) > 1]
    # Repeats of one assertion may be folded into a loop or a table.
    folded = bool(reworded) or any(block in successors for block, _ in edits.gained_rows)
    for claim in sorted(old.assertions, key=lambda claim: (-claim.strength, claim.guarded)):
        same = next((key for key in ((claim.text, claim.guarded), (claim.text, False)) if kept[key]), None)
        if same:
            kept[same] -= not folded
            continue
        if claim.strength == VACUOUS:
            continue
        homes = edits.homes(old, claim)
        if any(home not in successors or home.rows for home in homes):
            continue
        covering = [other for other in reworded if other.covers(claim)]
        if covering and not homes:
            reworded.remove(covering[0])
        elif not homes:
            return claim
    return None


def lost_rows(edits: Edits, old: Block) -> list[Code]:
    """The cases of a block's tables whose input no table or assertion has taken over."""
    if not old.rows:
        return []
    kept = {row.text for block in edits.touched for row in block.rows if edits.is_run(block)}
    gained = [row.literals for _, row in edits.gained_rows] + [
        claim.code.literals for _, claim in edits.gained
    ]
    lost = []
    for row in (row for row in old.rows if row.text not in kept):
        first = next((node.content for node in row.all if node.is_literal), None)
        successor = next((values for values in gained if row.literals and row.literals <= values), None)
        successor = successor or next((values for values in gained if first in values), None)
        if successor:
            gained.remove(successor)
        else:
            lost.append(row)
    return lost


def shortened(name: str, room: int) -> str:
    """A test's name begins with its file and ends with what is particular to it."""
    return name if len(name) <= room else f"{name[: room // 3]}…{name[-2 * room // 3 + 2 :]}"


def listed(names: Sequence[str] | set[str]) -> str:
    shown = ", ".join(shortened(name, 120) for name in sorted(names)[:5])
    return shown + (f" and {len(names) - 5} more" if len(names) > 5 else "")
