"""What a change says to the type checker."""

from collections.abc import Sequence

from miyabi_ecosystems.source.blocks import Block
from miyabi_ecosystems.source.table import language_of, read_code
from miyabi_gate.changes.edits import Edits
from miyabi_gate.changes.paths import is_type_test
from miyabi_gate.changes.roles import File

_ASSERTIONS = {"expectTypeOf", "assertType", "expectType", "assert_type", "expectError", "expectAssignable"}
_ASSERTIONS |= {"expectNotType", "expectNotAssignable"}
_SUPPRESSIONS = ("type:ignore", "pyright:ignore", "ty:ignore", "pyrefly:ignore", "pyre-ignore", "pyre-fixme")
_IN_SCRIPTS = ("@ts-ignore", "@ts-expect-error", "@ts-nocheck", "$FlowFixMe", "$FlowIgnore")
_OF_FILES = ("mypy:ignore-errors", "mypy:disable-error-code", "pyright:basic", "pyright:report")


def asserts_types(edits: Edits) -> bool:
    """Whether the touched tests make an assertion that only a type checker can judge."""
    for file in (file for file in edits.files if file.role == "test" and file.after):
        expected = file.after.count("@ts-expect-error") > file.before.count("@ts-expect-error")
        if expected or is_type_test(file.path):
            return True
    return any(map(asserts_type, edits.touched))


def asserts_type(block: Block) -> bool:
    expects_error = any(said.startswith("@ts-expect-error") for said in block.code.comments)
    return expects_error or any(
        call.chain[0] in _ASSERTIONS or call.chain[-1] in _ASSERTIONS for call in block.code.calls
    )


def adds_suppression(files: Sequence[File]) -> bool:
    """Whether the source gained a comment or a decorator that silences the type checker."""
    sources = (file for file in files if file.role == "source" and language_of(file.path))
    return any(
        _suppressions(file.path, file.after) > _suppressions(file.path, file.before) for file in sources
    )


def _suppressions(path: str, text: str) -> int:
    code = read_code(path, text)
    said = "".join(("\n".join(code.comments) if code else text).split(" "))
    return sum(map(said.count, (*_SUPPRESSIONS, *_IN_SCRIPTS, *_OF_FILES))) + text.count("no_type_check")
