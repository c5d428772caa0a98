"""Whether a test that went from red to green tests anything."""

import re
from collections.abc import Sequence

from miyabi_gate.changes.outline import EXACT, Block
from miyabi_gate.changes.roles import File
from miyabi_gate.changes.weakening import Edits
from miyabi_gate.redgreen import WHOLE_COMMAND, Red
from miyabi_gate.running.run import Run

_CALL = re.compile(r"(?<!def )(?<!function )\b([A-Za-z_]\w*)\(")
# Calls that look at a file or a name and run none of the project's code.
_INERT = re.compile(
    r"assert\w*|expect|to[A-Z]\w*|ok|(deep|not)?([sS]trict)?[eE]qual|(doesNotM|m)atch|test|it|describe|function|if"
    r"|Path|URL|open|read\w*|exists\w*|is_?file|stat\w*|join\w*|resolve|dirname|abspath|with_name|includes|search"
    r"|hasattr|callable|getsource|find_spec|import(_module)?|require|len|str|toString|main|count"
)
_PATCH = re.compile(r"\b(?:patch|setattr)\(\s*«(\d+)»")
_OF_NAMES = re.compile(r"\b(hasattr|callable|getsource|find_spec|typeof|toBeDefined)\b")
_OF_FILES = re.compile(r"\b(exists\w*|is_?file|open|read\w*|stat\w*)\(")


def is_hollow(red: Red, green: Run, edits: Edits, files: Sequence[File]) -> bool:
    """Whether the new red tests only look at a file, a name, a piece of source text or a mock."""
    names = {green.name_of(key) for key in red.tests}
    blocks = [block for block in edits.touched if block.name in names]
    if not names <= {block.name for block in blocks}:
        whole = WHOLE_COMMAND in red.tests or all(
            c.whole_file for c in map((green.cases or {}).get, red.tests) if c
        )
        if not whole or (green.cases is None and WHOLE_COMMAND not in red.tests):
            return False
        blocks = [block for block in edits.touched if block.is_test or block.assertions]
        if not blocks:
            return red.weak and bool(edits.touched) and all(not block.name for block in edits.touched)
    sources = {file.path.rpartition("/")[2] for file in files if file.role == "source"}
    return all(_only_looks(block, sources, red.weak) for block in blocks)


def _without_mocks(block: Block) -> str:
    """The test less its patches, if it calls what it patched, and less those calls."""
    code = block.code
    for target in _PATCH.findall(code):
        if found := re.search(r"\w+\.\w+$", block.strings[int(target)]):
            code = code.replace(f"{found[0]}(", "(")
    return code if code == block.code else _PATCH.sub("(", code)


def _only_looks(block: Block, sources: set[str], weak: bool) -> bool:
    code = _without_mocks(block) if weak else block.code
    if not all(_INERT.fullmatch(name) for name in _CALL.findall(code)):
        return False
    if code != block.code:
        return True
    names_source = "__file__" in block.code or any(
        text.rpartition("/")[2] in sources for text in block.strings
    )
    if _OF_NAMES.search(block.code) or (names_source and _OF_FILES.search(block.code)):
        return True
    return weak and not any(claim.strength == EXACT or " in " in claim.shown for claim in block.assertions)
