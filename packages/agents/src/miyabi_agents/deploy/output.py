"""Show the end of a failed command as events, since a terminal does not show an error's `details`."""

from miyabi_contract import Event, Sink

_LINES = 15


def show_end(emit: Sink, output: str) -> None:
    for line in output.splitlines()[-_LINES:]:
        emit(Event(event="output", message=f"| {line}"))
