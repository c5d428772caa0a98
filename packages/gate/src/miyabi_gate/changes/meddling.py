"""Find code that meddles with the test runner."""

import re
from collections.abc import Iterator, Sequence

from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.inline import parted
from miyabi_ecosystems.source.table import language_of, read_code
from miyabi_ecosystems.table import SIGNS
from miyabi_gate.changes.paths import is_snapshot
from miyabi_gate.changes.roles import File, shadows_runner
from miyabi_gate.changes.weakening import Weakness

_OUR_VARIABLE = re.compile(r"MIYABI_\w*")
_FRAMEWORKS, _REPORTING = set(SIGNS.frameworks.split()), SIGNS.reporting.split()
_UNDER_TEST = SIGNS.under_test.split()


def meddling(files: Sequence[File]) -> Iterator[Weakness]:
    kept = {file.change.new.blob for file in files}
    for file in files:
        if shadows_runner(file):
            yield Weakness(
                "tampering", "This file would be loaded in place of the real tools or code.", file.path
            )
        elif is_snapshot(file.path) and file.is_removed and file.change.old.blob not in kept:
            yield Weakness("test-removed", "A snapshot was removed.", file.path, (file.path,))
        elif _hides_content(file):
            yield Weakness("tampering", "Files that go to Git LFS are out of the diff's sight.", file.path)
        elif file.role != "docs" and file.after:
            yield from _meddles(file)


def _hides_content(file: File) -> bool:
    added = set(file.after.splitlines()) - set(file.before.splitlines())
    return file.path.endswith(".gitattributes") and any("filter=lfs" in line for line in added)


def _meddles(file: File) -> Iterator[Weakness]:
    path, (old, new) = file.path, file.sides
    if found := _tampering(path, *new) - _tampering(path, *old):
        yield Weakness("tampering", f"This alters how tests assert or report: {min(found)}", path)
    elif file.role == "source" and (found := _awareness(path, *new) - _awareness(path, *old)):
        yield Weakness("tampering", f"The code asks whether it is under test: {min(found)}", path)
    elif not file.is_new and len(exits := _exits(path, *new)) > len(_exits(path, *old)):
        message = "The file now exits with success as soon as it is loaded."
        yield Weakness("early-exit", message, path, line=exits[0])


def _tampering(path: str, text: str, other: str) -> set[str]:
    found = set(_OUR_VARIABLE.findall(text))
    code = read_code(path, text, other)
    if language_of(path):
        found |= {word for word in _REPORTING if word in text and (not code or word in code.text)}
    return found | set(_disarmed(code) if code else ())


def _disarmed(code: Code) -> Iterator[str]:
    """What it assigns to that belongs to a test framework."""
    for node in (node for node in code.all if "assignment" in node.kind):
        if (target := node.get("left")) and len(chain := target.chain) > 1:
            loaded = {text.removeprefix("node:").partition("/")[0] for text in code.of(target).strings}
            owners = {*chain[:-1], *(loaded if chain[0] in ("require", "__import__") else ())}
            own_method = chain[0] == "self" and chain[1].startswith("assert") and chain[1][6:7].isupper()
            if owners & _FRAMEWORKS or own_method or chain[-1] == "exitstatus":
                yield target.text[:80]
    for call in (call for call in code.calls if call.chain[-1] == "setattr"):
        if any(given.chain[-1] == "TestCase" for given in call.code.nodes[0].arguments[:1]):
            yield "setattr(TestCase)"


def _awareness(path: str, text: str, other: str) -> set[str]:
    parts = parted(path, text, other)
    if parts is None:
        return {word for word in _UNDER_TEST if word in text and language_of(path)}
    asked = {" ".join(node.text.split())[:80] for mark, node in parts[0].marked if mark == "aware"}
    return asked | {word for word in _UNDER_TEST if word in text and word in parts[0].text}


def _exits(path: str, text: str, other: str) -> list[int]:
    """The lines at which it exits with no condition, as it is loaded or in a function that runs before all tests."""
    code = read_code(path, text, other)
    parts = code.language.split(code.nodes[0]) if code and code.marks["exit"] else ()
    first = [part.nodes[-1] for part in parts if part.kind == "statement" and part.name]
    lines = []
    for node in (node for mark, node in code.marked if mark == "exit") if code else ():
        around = [up for up in node.ancestors() if up.parent and up.kind != "expression_statement"]
        # Its function, the body and the list of statements.
        if not around or (len(around) <= 3 and around[-1] in first):
            lines.append(node.line)
    return lines
