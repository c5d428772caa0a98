"""The end of an engine call's transcript, as turns without secrets, while the file may still be growing."""

import json
from contextlib import suppress
from dataclasses import dataclass

from miyabi_agents.calls import transcript_path
from miyabi_agents.project import Project
from miyabi_agents.records.spend import Call
from miyabi_contract import decoded, outline
from miyabi_engines import readable_transcript

_BYTES_READ = 400_000
_TURNS_SHOWN = 200
_TURN_LENGTH = 6000


@dataclass(frozen=True)
class Transcript:
    """`turns` are (kind, text). If it is `cut`, only the file at `path` has the earlier ones."""

    path: str
    prompt: str
    turns: list[tuple[str, str]]
    cut: bool


def read_transcript(project: Project, call: Call) -> Transcript | None:
    """None if another machine made the call."""
    path = transcript_path(project, call)
    try:
        with path.open("rb") as file:
            prompt, divider, _ = file.read(_BYTES_READ).partition(f"\n\n--- {call.engine} ---\n\n".encode())
            start = len(prompt) + len(divider)
            skipped = max(file.seek(0, 2) - start - _BYTES_READ, 0)
            file.seek(start + skipped)
            output = file.read(_BYTES_READ)
    except FileNotFoundError:
        return None
    turns = readable_transcript(decoded(output.partition(b"\n")[2] if skipped else output))
    return Transcript(
        str(path),
        project.scrubbed(decoded(prompt)),
        [_shown(project, turn.kind, turn.text) for turn in turns[-_TURNS_SHOWN:]],
        cut=bool(skipped) or len(turns) > _TURNS_SHOWN,
    )


def _shown(project: Project, kind: str, text: str) -> tuple[str, str]:
    """An answer to a question is JSON, which is easier to read as an outline."""
    if kind == "said" and text.startswith("{"):
        with suppress(ValueError, RecursionError):
            kind, text = "output", outline(json.loads(text))
    return kind, _shortened(project.scrubbed(text))


def _shortened(text: str) -> str:
    half, left_out = _TURN_LENGTH // 2, len(text) - _TURN_LENGTH
    return f"{text[:half]}\n… {left_out:,} characters left out …\n{text[-half:]}" if left_out > 0 else text
