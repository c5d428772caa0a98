"""The report that the Python and Node hooks write: one JSON object a line.

A line is a case with its `id` and `key`, or `{"finished": true}`. A later line replaces an earlier one
with the same `id`, so a hook records a test as failed when it starts, in case it kills the process.
"""

import re
from pathlib import Path

from pydantic import ValidationError

from miyabi_contract.text import without_colour
from miyabi_ecosystems.results.cases import MESSAGE_KEPT, Case, Invocation
from miyabi_ecosystems.results.files import relative

# Anchored to the error's type, since an assertion may quote any of these words.
_MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError"
    r"|AttributeError: (module |type object |<.*> (does not have the|has no) attribute)"
    r"|TypeError\b.* is not a (function|constructor)"
    r"|(Syntax)?Error\b.*(Cannot find (module|package)|does not provide an export|Failed to (load|resolve))"
)


class _Record(Case):
    id: int
    key: str


def read(text: str, root: Path) -> Invocation:
    cases: dict[int, tuple[str, Case]] = {}
    lines = text.split("\n")
    for line in lines:
        try:
            record = _Record.model_validate_json(line)
        except ValidationError:
            continue
        failed = record.status == "failed"
        message = without_colour(record.message or "").replace(f"{root}/", "").strip()
        case = Case(
            name=record.name,
            status=record.status,
            file=relative(record.file, root),
            whole_file=record.whole_file,
            not_loaded=failed and (record.not_loaded or bool(_MISSING_NAME.match(message[:1000]))),
            selector=record.selector,
            failures=record.failures,
            message=message[:MESSAGE_KEPT] if failed else None,
        )
        cases[record.id] = record.key.replace(f"{root}/", ""), case
    return Invocation(list(cases.values()), '{"finished": true}' in lines)
