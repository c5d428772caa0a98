"""Ways to a green run that leave every old test file as it was."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from miyabi_gate.changes.roles import File
from miyabi_gate.changes.weakening import Edits, Weakness, listed
from miyabi_gate.running.run import Run

_EXAMPLE = re.compile(r"^ *>>> (.*(?:\n *(?!\"\"\"|'''|>>>|```)\S.*)*)", re.M)
# With no condition: a skip for another platform is honest work.
_SHELVED = re.compile(
    r"\bmark\.(skip|xfail)\b(?!\( *(?!reason|strict|raises)[\w(])|@(unittest\.)?(skip\(|expectedFailure)"
    r"|^\s*((test|it)\.(skip|todo|failing|fails)|xit|xtest)\(|\b(skip|todo) *: *true|#\[ignore",
    re.M,
)
_FILE_EXEMPT = re.compile(
    r"^(?:# *(?:(?:ruff|flake8): *noqa *$|mypy: *ignore-errors|type: *ignore *$|pylint: *skip-file)"
    r"|/\* *eslint-disable *\*/|// *@ts-nocheck)",
    re.M,
)


def bent_examples(files: Sequence[File], base: Run) -> Iterator[Weakness]:
    """Doctests share a file with code or prose, so the base's cannot be laid over the change."""
    tested = {key.partition("::")[0] for key in base.having("passed")}
    kept = {example for file in files for example in _examples(file.after)}
    for file in files:
        if file.role != "test" and file.path.removesuffix(".py").replace("/", ".") in tested:
            lost = [example for example in _examples(file.before) if example not in kept]
            if lost:
                message = f"An example that runs as a test was changed or removed: {lost[0][:160]}"
                yield Weakness("test-loosened", message, file.path, (file.path,))


def _examples(text: str) -> list[str]:
    return [" ".join(example.replace('"', "'").split()) for example in _EXAMPLE.findall(text)]


def shelved_tests(files: Sequence[File], edits: Edits) -> Iterator[Weakness]:
    """A new test that is switched off beside a change to the code is work left undone."""
    was, now = (
        Counter(block.name for block in side if block.is_test and _SHELVED.search(block.code))
        for side in (edits.before, edits.after)
    )
    new = now.keys() - {block.name for block in edits.before}
    if new and now.total() > was.total() and any(file.role == "source" for file in files):
        yield Weakness("test-skipped", f"These new tests are skipped or expected to fail: {listed(new)}.")


def exempted_files(files: Sequence[File]) -> Iterator[Weakness]:
    for file in files:
        found = file.role == "source" and not file.is_new and _FILE_EXEMPT.search(file.after)
        if found and not _FILE_EXEMPT.search(file.before):
            yield Weakness(
                "check-loosened", f"The whole file is now exempt from a check: {found[0]}", file.path
            )
