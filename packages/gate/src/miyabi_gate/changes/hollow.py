"""Whether a test that went from red to green tests anything."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from miyabi_ecosystems.results.cases import Case
from miyabi_ecosystems.source.blocks import Assertion, Block
from miyabi_ecosystems.source.code import Call, Code
from miyabi_ecosystems.source.inline import inline_tests, parted
from miyabi_ecosystems.source.language import EXACT, VACUOUS
from miyabi_gate.changes.edits import Edits, is_code
from miyabi_gate.changes.reach import Reach
from miyabi_gate.changes.roles import File
from miyabi_gate.changes.type_checks import asserts_type

_OF_SOURCE = {"getsource", "getsourcelines", "__code__"}
_OF_FILES = (
    "read",
    "open",
    "exist",
    "isfile",
    "is_file",
    "stat",
    "access",
    "include_str",
    "grep",
    "cat",
    "test",
)
_WORD = re.compile(r"\w+")
_IS_SOMETHING = re.compile(r"\b(\w+) (?:is not|!==?) (?:None|null|undefined)\b")
_ANY_CALL = re.compile(r"\.(?!assert|should|respond|to\b)\w+\(|\bnew \w+\(")


@dataclass(frozen=True)
class _Names:
    """What the changed source defines.

    `data` are the plain values of `new`, `modules` the new files, and `gained` all new words. Of the changed
    files, `values` are the old ones that hold data, and `files` the rest.
    """

    old: set[str]
    new: set[str]
    data: set[str]
    files: set[str]
    values: set[str]
    modules: set[str]
    gained: set[str]


def is_hollow(tests: Mapping[str, Case], edits: Edits, files: Sequence[File], *, weak: bool) -> bool:
    """Whether none of the red-then-green `tests` does more than look at a name, a file, source text or a mock.

    With no `tests`, all touched tests are judged. `weak` means that on the base they did not load.
    """
    blocks: dict[Block, None] = {}
    for case in tests.values() or [None]:
        found = _blocks_of(case, edits, files, weak)
        if found is None:
            return False
        blocks |= dict.fromkeys(found)
    names = _read_names(files)
    return not any(_Test(block, edits, names, weak).is_real() for block in blocks)


def _blocks_of(case: Case | None, edits: Edits, files: Sequence[File], weak: bool) -> list[Block] | None:
    """The blocks to judge a case by. None where it is real without being read, as an old test is."""
    path = case.file if case else None
    changed = {file.path: file for file in files if file.tests_changed}
    if path and path not in changed and not (case and case.whole_file):
        return None
    path = path if path in changed else None
    here = [block for block in edits.after if path in (None, block.path)]
    touched = [block for block in edits.touched if path in (None, block.path)]
    if case and (named := [block for block in here if block.is_test and block.name == case.name]):
        named = [block for block in named if block in touched] or named
        return named + [block for block in touched if any(outer in named for outer in block.around)]
    for file in (file for file in edits.unread if path in (None, file.path)):
        if not weak or any(_ANY_CALL.search(line) for _, line in file.change.added):
            return None
    for file in (file for file in changed.values() if file.code_changed and path in (None, file.path)):
        if case and path and inline_tests(path, file.before) != inline_tests(path, file.after):
            return None
    direct = [block for block in touched if block.is_test or (block.kind != "helper" and block.assertions)]
    around = {block for block in touched if block.kind != "import" and block not in direct}
    fed = [
        block
        for block in (here if around else ())
        if block.is_test and block not in touched and (not direct or any(other.rows for other in around))
        if any(other in around and (other.rows or not weak) for other in Reach(block).blocks)
    ]
    scripts = [block for block in touched if block.kind in ("statement", "hook") and not block.code.holes]
    found = direct + fed or scripts
    return found if found or (weak and (touched or edits.unread)) else None


def _read_names(files: Sequence[File]) -> _Names:
    sources = [file for file in files if file.code_changed]
    old: dict[str, bool] = {}
    now: dict[str, bool] = {}
    for file in sources:
        for side, text in ((old, file.before), (now, file.after)):
            if parts := parted(file.path, text):
                side |= parts[0].definitions
    new = now.keys() - old.keys()
    was = {word for file in sources for word in _WORD.findall(file.before)}
    gained = {word for file in sources for word in _WORD.findall(file.after)} - was
    values = {PurePosixPath(file.path).name for file in sources if not (file.is_new or is_code(file.path))}
    paths = {PurePosixPath(file.path).name for file in files if file.role != "test"} - values
    modules = {_module(file.path) for file in sources if file.is_new}
    return _Names(set(old), new, {name for name in new if now[name]}, paths, values, modules, gained)


def _module(path: str) -> str:
    return PurePosixPath(path).stem.strip(".") or "index"


@dataclass
class _Test:
    block: Block
    edits: Edits
    names: _Names
    weak: bool

    def is_real(self) -> bool:
        claims = self.claims
        telling = [claim for claim in claims if not self.only_looks(claim)]
        if not self.calls:
            typed = asserts_type(self.block) and all(claim.text.startswith("expect") for claim in claims)
            return (typed and telling == claims) or (
                not self.weak and any(map(self.checks_old_value, telling))
            )
        if not claims:
            # On the base, what it calls raised.
            return not self.weak and not (self.mentioned - self.used)
        # Where a new name is enough to explain the red, the test has to put that name to work.
        idle = self.mentioned if len(telling) < len(claims) else self.idle_in_file if self.weak else set()
        at_work = self.used.union(*(self.new_in(claim.code) for claim in telling))
        return bool(telling) and (not idle or bool(at_work))

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.block, self.edits.after)

    @cached_property
    def claims(self) -> list[Assertion]:
        """Its assertions and its helpers'. Of an old test that only gained some, those."""
        blocks = [block for block in self.reach.blocks if block is self.block or block.kind == "helper"]
        found = [claim for block in blocks for claim in block.assertions if claim.strength != VACUOUS]
        gained = [claim for block, claim in self.edits.gained if block is self.block and claim in found]
        grew = not any(block in blocks for block, _ in self.edits.gained_rows)
        return gained if gained and grew and len(gained) < len(self.block.assertions) else found

    @cached_property
    def new(self) -> set[str]:
        """The source's new names, less those that mean something else here."""
        own = {name for name, found in self.reach.bound.items() if not any(item.origin for item in found)}
        return {name for name in self.names.new - own if not self.reach.is_foreign(name)}

    @cached_property
    def calls(self) -> list[Call]:
        blocks = (block for block in self.reach.blocks if block.kind != "suite")
        return [call for block in blocks for call in block.code.calls if self.runs(call)]

    def runs(self, call: Call) -> bool:
        if (
            call.chain[-1] in self.reach.mocked & self.new
            or self.names.data.intersection(call.chain[:-1]) & self.new
        ):
            return False
        # A method of the project's may be called on a value of any origin.
        defined = len(call.chain) > 1 and call.chain[-1] in self.new - self.names.data
        return self.reach.runs(call) or (defined and not self.reach.is_foreign(call.chain[0]))

    @cached_property
    def mentioned(self) -> set[str]:
        return self.new_in(self.block.code)

    @cached_property
    def idle_in_file(self) -> set[str]:
        touched = (block.code for block in self.edits.touched if block.path == self.block.path)
        return {name for code in touched for name in code.names & self.new}

    @cached_property
    def used(self) -> set[str]:
        """The new names that it calls, hands to the project's code, or replaces with a mock for that code."""
        found = self.reach.mocked & self.new
        for call in self.calls:
            found |= self.new_in(call.code)
            # A default export goes by whatever name the test gives it.
            origins = (item.origin[0] for item in self.reach.bound.get(call.chain[0], ()) if item.origin)
            if len(call.chain) == 1 and any(_module(origin) in self.names.modules for origin in origins):
                found.add(call.chain[0])
        return found

    def new_in(self, code: Code) -> set[str]:
        return {name for piece in self.reach.behind(code) for name in self.reach.mentions(piece) & self.new}

    def only_looks(self, claim: Assertion) -> bool:
        pieces = self.reach.behind(claim.code)
        if self.reads_source(pieces):
            return True
        new = self.new_in(claim.code)
        if not new or claim.raises:
            return False
        called = {name for piece in pieces for call in piece.calls if self.runs(call) for name in call.chain}
        if "getattr" in called:
            called |= self.used
        asked = self.reach.mentions(claim.code) & self.new
        if self.asks_if_there(claim) and (asked or new) - called:
            return True
        return not called and not self.observes(pieces)

    def asks_if_there(self, claim: Assertion) -> bool:
        probes = claim.code.language.WORDS.probes
        # Whether a result holds a value is a matter of behaviour; whether a module holds a name is not.
        if not claim.code.strings & self.new:
            probes -= {"in", "undefined"}
        compared = {found[1] for found in _IS_SOMETHING.finditer(claim.text)}
        is_something = bool(compared & self.new) and claim.node.kind != "if_statement"
        return is_something or not probes.isdisjoint(claim.text.split())

    def observes(self, pieces: list[Code]) -> bool:
        """Whether it looks at something that the project's code could have written to."""
        given = {name for call in self.calls for name in call.code.names}
        variables = {name for piece in pieces for name in piece.names if not self.reach.is_imported(name)}
        captured = variables & {"capsys", "capfd", "caplog"}
        fixtures = variables & self.reach.helpers.keys()
        values = (item.value for name in variables for item in self.reach.bound.get(name, ()) if item.value)
        collects = any(value.text in ("[]", "{}", "set()") for value in values)
        return bool(self.calls) and bool(captured or fixtures or collects or (variables & given) - self.new)

    def reads_source(self, pieces: list[Code]) -> bool:
        names = {name for piece in pieces for name in piece.names}
        paths = {text.rpartition("/")[2] for piece in pieces for text in piece.strings | piece.names}
        if names & _OF_SOURCE:
            return True
        if any(self.runs(call) for piece in pieces for call in piece.calls):
            return False
        of_files = (
            any(name.lower().startswith(_OF_FILES) for name in names)
            or pieces[0].nodes[0].kind == "test_command"
        )
        return of_files and bool(
            paths & self.names.files or any(".__file__" in piece.text.replace(" ", "") for piece in pieces)
        )

    def checks_old_value(self, claim: Assertion) -> bool:
        """A corrected constant, pattern or table needs no call to be tested."""
        pieces = self.reach.behind(claim.code)
        names = {name for piece in pieces for name in piece.names if not self.reach.is_foreign(name)}
        names |= {item.origin[-1] for name in names for item in self.reach.bound.get(name, ()) if item.origin}
        read = {text.rpartition("/")[2] for piece in pieces for text in piece.strings | piece.names}
        # What a shell test reads is data, or was built: source text has been ruled out.
        if read & self.names.values or any(call.chain == ("cat",) for call in claim.code.calls):
            return True
        modules = {name.rpartition(".")[0] for name in self.names.files}
        if (names & self.names.old) - modules - {"__all__"}:
            return True
        # A value of an unchanged file may be computed, or loaded, from a changed one.
        derived = any(map(self.reach.is_imported, names)) and names.isdisjoint(self.names.gained)
        return (
            derived
            and claim.strength >= EXACT
            and claim.code.language.WORDS.probes.isdisjoint(claim.text.split())
        )
