"""The four formats and the rule for what goes to which stream."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TextIO

from pydantic import BaseModel

from miyabi_contract.envelope import Envelope, Notice, failure, success
from miyabi_contract.errors import MiyabiError
from miyabi_contract.text import outline, printable, table, to_json

Format = Literal["json", "ndjson", "table", "pretty"]


def choose_format(asked: Format | None, envelope: Envelope, *, terminal: bool) -> Format:
    return asked or ("pretty" if terminal and envelope == "success" else "json")


def plain(data: Any) -> Any:
    """A model, or any iterable of models, as JSON values."""
    if isinstance(data, BaseModel):
        return data.model_dump(mode="json")
    if isinstance(data, list | tuple | Iterator):
        return [plain(item) for item in data]
    return data


@dataclass(frozen=True)
class Output:
    stdout: TextIO
    stderr: TextIO
    format: Format = "json"
    envelope: Envelope = "success"

    def result(self, data: Any, message: str, now: datetime, notice: Notice | None = None) -> None:
        """Write a success. In `ndjson` an iterator's records go out as they arrive."""
        if self.format == "ndjson":
            self.records(data if isinstance(data, list | tuple | Iterator) else [data])
        elif self.format == "json":
            _write(
                self.stdout,
                to_json(plain(success(plain(data), message, self.envelope, now, notice)), indent=2),
            )
        else:
            _write(self.stdout, (table if self.format == "table" else outline)(plain(data)))

    def records(self, records: Iterable[Any]) -> None:
        for record in records:
            _write(self.stdout, to_json(plain(record)))

    def failure(self, error: MiyabiError, now: datetime) -> None:
        if self.format in ("table", "pretty"):
            questions = "".join(f"  - {question}\n" for question in error.details.get("questions", ()))
            _write(self.stderr, printable(f"error: {error.message}\n{questions}hint: {error.suggestion}"))
            return
        line = to_json(plain(failure(error, self.envelope, now)))
        _write(self.stderr, line)
        # Programs written for the default envelope parse stdout whatever the outcome.
        if self.format == "json" and self.envelope == "success" and not _same_file(self.stdout, self.stderr):
            _write(self.stdout, line)


def _write(stream: TextIO, text: str) -> None:
    if text:
        stream.write(text + "\n")
        stream.flush()


def _same_file(one: TextIO, other: TextIO) -> bool:
    try:
        return one is other or os.path.sameopenfile(one.fileno(), other.fileno())
    except OSError:
        return False
