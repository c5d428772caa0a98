"""Read the JSON lines that agents print, among which there may be banners and warnings."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from miyabi_contract import decoded

_KEPT_BYTES = 8_000_000


@dataclass
class Listener:
    """Takes a program's output as it comes. Each line goes to `hear`, which says whether people should see it."""

    hear: Callable[[bytes], bool]
    record: Callable[[bytes], None] | None
    _kept: bytearray = field(default_factory=bytearray)

    def __call__(self, output: bytes) -> None:
        shown = b"".join(line for line in output.splitlines(keepends=True) if self.hear(line))
        self._kept += shown
        del self._kept[:-_KEPT_BYTES]
        if self.record:
            self.record(shown)

    @property
    def transcript(self) -> str:
        return decoded(bytes(self._kept))


def events(output: bytes) -> list[dict[str, Any]]:
    found = []
    for line in output.splitlines():
        if line.lstrip().startswith(b"{"):
            with suppress(ValueError):
                found.append(json.loads(line))
    return found


def last(found: list[dict[str, Any]], kind: str) -> dict[str, Any]:
    return next((event for event in reversed(found) if event.get("type") == kind), {})
