"""Old tests that fail here only for want of a file that git ignores. For their author they pass, and guard."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath

from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems.results import Case
from miyabi_gate.changes.weakening import listed
from miyabi_gate.verdict import Finding

_MISSING = re.compile(
    r"(?i)no such file|not ?found|does not exist|no module|(cannot|failed to) (find|import|load|resolve)"
)
_NAME = re.compile(r"""['"]([^'"\s]+)['"]|(\S+): no such file""", re.I)
_FILES_NAMED = 5


def needing_ignored_files(red: Mapping[str, Case], ignored: Callable[[], Sequence[str]]) -> list[Finding]:
    """`red` fail on both sides. The files are never copied, since they may be stale or hold secrets."""
    missed: dict[str, set[str]] = {}
    for key, case in red.items():
        for name in _missed_names(case.message or ""):
            missed.setdefault(name, set()).add(key)
    found = (
        _finding(path, tests)
        for path in (ignored() if missed else ())
        if (tests := {key for name in _spellings(path) for key in missed.get(name, ())})
    )
    return list(islice(found, _FILES_NAMED))


def _missed_names(message: str) -> Iterator[str]:
    for quoted, bare in _NAME.findall(message) if _MISSING.search(message) else ():
        yield (quoted or bare).rpartition("../")[2].removeprefix("./")


def _spellings(path: str) -> set[str]:
    """As a file and as a module, from each folder above it."""
    file = PurePosixPath(path)
    module = (
        file.parent
        if file.stem in ("index", "__init__")
        else file.with_name(file.name.split(".")[0] or file.name)
    ).parts
    return {
        separator.join(parts[start:])
        for parts, separator in ((file.parts, "/"), (module, "/"), (module, "."))
        for start in range(len(parts))
    }


def _finding(path: str, tests: set[str]) -> Finding:
    message = (
        f"git ignores {path}, and without it these tests fail and guard nothing: {listed(tests)}. "
        f"Commit it, or have `checks.setup` in {FILE_NAME} make it."
    )
    return Finding(row="checks", kind="needs-ignored", severity="major", message=message, path=path)
