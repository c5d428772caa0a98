"""What a change says to the type checker."""

from collections.abc import Sequence

from miyabi_ecosystems.source.table import language_of, read_code
from miyabi_ecosystems.table import SIGNS
from miyabi_gate.changes.edits import Edits
from miyabi_gate.changes.paths import is_type_test
from miyabi_gate.changes.roles import File

_ASSERTIONS = tuple(SIGNS.type_assertions.split())


def asserts_types(edits: Edits) -> bool:
    """Whether the touched tests make an assertion that only a type checker can judge."""
    directives = [word for word in _ASSERTIONS if not word.isidentifier()]
    for file in (file for file in edits.files if file.role == "test" and file.after):
        if is_type_test(file.path) or any(
            file.after.count(word) > file.before.count(word) for word in directives
        ):
            return True
    calls = (call for block in edits.touched for call in block.code.calls)
    return any(call.chain[0] in _ASSERTIONS or call.chain[-1] in _ASSERTIONS for call in calls)


def adds_suppression(files: Sequence[File]) -> bool:
    """Whether the source gained a comment or a decorator that silences the type checker."""
    sources = (file for file in files if file.role == "source" and language_of(file.path))
    counts = ([_suppressions(file.path, *side) for side in file.sides] for file in sources)
    return any(now > was for was, now in counts)


def _suppressions(path: str, text: str, other: str) -> int:
    code = read_code(path, text, other)
    words = [*code.comments, *(node.text for node in code.all if node.is_name)] if code else [text]
    said = "\n".join(words).replace(" ", "")
    return sum(map(said.count, SIGNS.suppressions.split()))
