"""A person at a terminal is not shown an error's `details`, so the end of a failed command goes out as events."""

from miyabi_contract import Event, Sink

_LINES = 15


def show_end(emit: Sink, output: str) -> None:
    for line in output.splitlines()[-_LINES:]:
        emit(Event(event="output", message=f"| {line}"))
