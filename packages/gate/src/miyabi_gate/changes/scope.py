"""Which tests the edits to test code can affect, so that the others need not run again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from miyabi_ecosystems.source.blocks import Block
from miyabi_gate.changes.paths import belongs_to_tests, is_snapshot, matches
from miyabi_gate.changes.roles import File

Side = Literal["before", "after"]

_SET_UP = "conftest.py setup{,Tests,-tests,_tests}.* *[.-]setup.* {spec,test}_helper.*"
_GLOBALS = {"global", "globalThis", "window", "process", "Object", "Array", "Date", "Math", "JSON", "console"}


@dataclass(frozen=True)
class Scope:
    """The tests called `names`, every test in `files`, or with `everything` all tests."""

    names: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    everything: bool = False

    def __bool__(self) -> bool:
        return bool(self.names or self.files or self.everything)


def find_scope(
    side: Side,
    before: list[Block],
    after: list[Block],
    files: Sequence[File],
    data: Sequence[File],
    unread: bool,
) -> Scope:
    gone, come = _only(before, after), _only(after, before)
    old_paths, paths = (
        {block.path for block in blocks} for blocks in (before, before if side == "before" else after)
    )
    names = {block.name for block in (gone if side == "before" else come) if block.is_test}
    whole = {block.path for block in gone if block.kind not in ("test", "import")}
    used = {(block.path, name) for block in before for name in block.code.names}
    for block in (block for block in come if not block.is_test):
        if (side == "after" and block.kind not in ("import", "suite")) or (
            block.path in old_paths and _reaches_old_tests(block, come, used)
        ):
            whole.add(block.path)

    own = gone if side == "before" else come
    whole |= {block.path for block in own if block.is_test and not _goes_by_name(block)}
    whole = (whole | _rebound(before, after)) & paths
    everything = unread or any(file.role in ("runner", "settings") for file in files)
    everything = everything or any(map(_is_shared, (*gone, *come))) or any(map(_spreads, come))
    for file in (file for file in data if side == "after" or not file.is_new):
        if owner := snapshot_owner(file.path):
            whole.add(owner)
        elif not (file.is_new and any(is_named_in(file.path, block) for block in come)):
            everything = True
    return Scope(frozenset(names - {""}), frozenset(whole), everything)


def snapshot_owner(path: str) -> str | None:
    """The test file that jest, vitest or syrupy keeps a snapshot for."""
    file = PurePosixPath(path)
    if not (is_snapshot(path) and file.parent.name == "__snapshots__"):
        return None
    name = f"{file.stem}.py" if file.suffix == ".ambr" else file.stem
    return str(file.parent.parent / name) if "." in name else None


def is_named_in(path: str, block: Block) -> bool:
    file = PurePosixPath(path)
    return any(text.rpartition("/")[2] in (file.name, file.stem) for text in block.code.strings)


def _only(these: list[Block], those: list[Block]) -> list[Block]:
    def key(block: Block) -> object:
        # The text of a test leaves out its indentation, which in Python is meaning.
        return block.path, tuple(outer.name for outer in block.around), tuple(block.code.shape)

    other, found = Counter(map(key, those)), []
    for block in these:
        other[key(block)] -= 1
        if other[key(block)] < 0:
            found.append(block)
    return found


def _goes_by_name(test: Block) -> bool:
    """Not so if a macro writes it, if it holds other tests, or if its title is computed."""
    given = test.code.nodes[-1].bare.arguments
    computed = given and (not given[0].is_string or any(char in test.name for char in "%$\\"))
    return bool(test.name) and not (test.code.holes or computed)


def _reaches_old_tests(block: Block, come: list[Block], used: set[tuple[str, str]]) -> bool:
    """Whether code that was only added runs for old tests, or takes a name that they use."""
    if block.within in come:
        return False
    if block.kind in ("hook", "statement"):
        return not block.code.holes
    return block.kind == "helper" and (block.path, block.name) in used


def _rebound(before: list[Block], after: list[Block]) -> set[str]:
    """The files in which an imported name now stands for something else."""
    old, new = (
        {
            (block.path, item.target): item.origin
            for block in blocks
            if block.kind == "import"
            for item in block.code.bindings
        }
        for blocks in (before, after)
    )
    return {key[0] for key in old.keys() & new.keys() if old[key] != new[key]}


def _is_shared(block: Block) -> bool:
    """Whether it is in a file that serves other files' tests."""
    if matches(_SET_UP, block.path):
        return True
    return belongs_to_tests(block.path) and not any(
        other.is_test or (other.claims and other.kind != "helper") for other in block.file.blocks
    )


def _spreads(block: Block) -> bool:
    """Whether it does something that outlasts its own file's tests."""
    if block.code.marks["shared"] or block.code.marks["exit"] or block.kind == "statement":
        return True
    assigned = [item.target for item in block.code.bindings if not item.declares]
    if not assigned:
        return False
    imported = {item.target[0] for other in block.file.blocks for item in other.code.bindings if item.origin}
    local = {item.target[0] for item in block.code.bindings if item.declares and not item.origin}
    if block.path.endswith(".go"):
        # A package's variables need no import.
        local |= {node.text for node in block.code.all if node.field == "name"}
        return any(target[0] not in local for target in assigned)
    return any(target[0] in (imported | _GLOBALS | {"require", "__import__"}) - local for target in assigned)
