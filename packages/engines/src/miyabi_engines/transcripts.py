"""Any engine's raw transcript, whole or still being written, as turns that a person can read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from miyabi_contract.text import without_colour

Kind = Literal["said", "thought", "tool", "result", "output"]

_EVENT = re.compile(r'\{ ?"(type|jsonrpc)":')
# The argument that says what a call of a tool is about.
_SUBJECTS = ("command", "cmd", "file_path", "pattern", "path", "changes", "query", "url")
_BOOKKEEPING = ("system", "result", "rate_limit_event", "stream_event", "tool_progress")


@dataclass(frozen=True)
class Turn:
    """`tool` is a call and `result` what it gave. `output` is whatever else the program printed."""

    kind: Kind
    text: str


@dataclass(frozen=True)
class _Piece:
    """Pieces of one kind that follow each other make one turn, if each `continues`."""

    kind: Kind
    text: str
    continues: bool = False


def readable_transcript(text: str) -> list[Turn]:
    turns: list[Turn] = []
    for (kind, continues), group in groupby(_pieces(text), lambda piece: (piece.kind, piece.continues)):
        texts = [piece.text for piece in group]
        for one in ["".join(texts)] if continues else texts:
            if one.strip():
                turns.append(Turn(kind, without_colour(one).strip("\r\n")))
    return turns


def _pieces(text: str) -> Iterator[_Piece]:
    lines, begun = text.split("\n"), set[str]()
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line) if line.startswith("{") else None
        except (ValueError, RecursionError):
            if number == len(lines) and _EVENT.match(line):
                return  # The rest of it has yet to be written.
            event = None
        pieces = _of_event(event, begun)
        yield from [_Piece("output", f"{line}\n", continues=True)] if pieces is None else pieces


def _of_event(event: Any, begun: set[str]) -> list[_Piece] | None:
    """None for what is no engine's event. `begun` holds the calls of tools that have been shown."""
    match event:
        case {"type": "assistant" | "user" as who, "message": {"content": list(blocks)}}:
            return [piece for block in blocks for piece in _claude(who, block)]
        case {"type": "result", "errors": [_, *_] as errors}:
            return [_Piece("output", _text(errors))]
        case {"type": "item.started" | "item.updated" | "item.completed" as stage, "item": dict(item)}:
            return list(_codex(item, begun, ended=stage == "item.completed"))
        case {"type": "error", "message": str(message)} | {"error": {"message": str(message)}}:
            return [_Piece("output", message)]
        case {"jsonrpc": _, "params": {"update": dict(update)}}:
            return list(_acp(update, begun))
        case {"jsonrpc": _, "params": {"toolCall": dict(call)}}:
            return list(_acp({"sessionUpdate": "tool_call", **call}, begun))
        case {"jsonrpc": _}:
            return []
        case {"type": str(kind)} if kind in _BOOKKEEPING or kind.startswith(("thread.", "turn.")):
            return []
    return None


def _claude(who: str, block: Any) -> Iterator[_Piece]:
    match block:
        case {"type": "text", "text": str(text)} if who == "assistant":
            yield _Piece("said", text)
        case {"type": "thinking", "thinking": str(text)}:
            yield _Piece("thought", text)
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            yield _Piece("tool", _call(name, given))
        case {"type": "tool_result", "content": content}:
            yield _Piece("result", _text(content))


def _codex(item: dict[str, Any], begun: set[str], *, ended: bool) -> Iterator[_Piece]:
    kinds: dict[str, Kind] = {"agent_message": "said", "reasoning": "thought", "error": "output"}
    name, key = str(item.get("type")), str(item.get("id"))
    if name in kinds:
        if ended:
            yield _Piece(kinds[name], _text(item.get("text") or item.get("message")))
        return
    if key not in begun:
        begun.add(key)
        about = {field: value for field, value in item.items() if field not in ("id", "type", "status")}
        yield _Piece("tool", _call(name.replace("command_execution", "shell"), about))
    if ended:
        begun.discard(key)  # A second call counts from the start again.
        yield _Piece("result", _text(item.get("aggregated_output") or item.get("result")))


def _acp(update: dict[str, Any], begun: set[str]) -> Iterator[_Piece]:
    match update.get("sessionUpdate"):
        case "agent_message_chunk":
            yield _Piece("said", _text(update.get("content")), continues=True)
        case "agent_thought_chunk":
            yield _Piece("thought", _text(update.get("content")), continues=True)
        case "tool_call" | "tool_call_update":
            key = str(update.get("toolCallId"))
            if key not in begun and update.get("title"):
                begun.add(key)
                yield _Piece("tool", _text(update["title"]))
            if update.get("status") in ("completed", "failed"):
                yield _Piece("result", _text(update.get("content")))


def _call(name: str, given: dict[str, Any]) -> str:
    subject = next((given[key] for key in _SUBJECTS if key in given), None)
    return f"{name}: {_text(subject) or json.dumps(given, ensure_ascii=False)}"


def _text(content: Any) -> str:
    match content:
        case str():
            return content
        case list():
            return "\n".join(filter(None, map(_text, content)))
        case {"text": inner} | {"content": inner} | {"path": inner}:
            return _text(inner)
    return ""
