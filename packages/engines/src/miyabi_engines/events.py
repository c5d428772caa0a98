"""Read the JSON lines that agents print, among which there may be banners and warnings."""

import json
from contextlib import suppress
from typing import Any


def events(output: bytes) -> list[dict[str, Any]]:
    found = []
    for line in output.splitlines():
        if line.lstrip().startswith(b"{"):
            with suppress(ValueError):
                found.append(json.loads(line))
    return found


def last(found: list[dict[str, Any]], kind: str) -> dict[str, Any]:
    return next((event for event in reversed(found) if event.get("type") == kind), {})
