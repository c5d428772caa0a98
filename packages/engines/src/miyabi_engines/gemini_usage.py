"""Gemini CLI's usage while it runs. The protocol carries it only at the end, but its chat log has each response."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_engines.events import events
from miyabi_engines.meter import Meter, Tokens, number_in
from miyabi_engines.stored import untrusted_bytes


@dataclass
class ChatLogs:
    """`home` is the private folder that it was lent, so every log there is this call's or a subagent's."""

    home: Path
    meter: Meter
    _read: dict[Path, int] = field(default_factory=dict)

    def count(self) -> None:
        """Enter the responses that have been logged since the last time."""
        # The agent may remove a folder while it is searched.
        with suppress(OSError):
            for log in self.home.glob("tmp/*/chats/**/*.jsonl"):
                start = self._read.get(log, 0)
                lines, end, _unfinished = untrusted_bytes(log, start).rpartition(b"\n")
                self._read[log] = start + len(lines + end)
                for message in events(lines):
                    self.meter.count(
                        str(message.get("id")), _tokens(message.get("model"), message.get("tokens"))
                    )


def _tokens(model: object, usage: object) -> Tokens:
    return Tokens(
        str(model or ""),
        input=number_in(usage, "input") + number_in(usage, "tool"),
        output=number_in(usage, "output") + number_in(usage, "thoughts"),
        cache_read=number_in(usage, "cached"),
    )
