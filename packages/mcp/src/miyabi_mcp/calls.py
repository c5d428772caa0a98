"""Calls in flight: each on a thread of its own, with its own signal to stop and its progress."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from mcp import types

from miyabi_contract import Code, Event, MiyabiError, failure, one_line, plain
from miyabi_mcp.pages import PAGE_CHARACTERS, Pages
from miyabi_mcp.program import Dispatch, Exit

Report = Callable[[float, float | None, str], Awaitable[None]]

# Clients give up on a silent call, and an engine can think for minutes without an event.
_HEARTBEAT_SECONDS = 10
_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Calls:
    dispatch: Dispatch
    threads: Executor
    pages: Pages
    _running: set[Future[str]] = field(default_factory=set)

    def stop_all(self, reason: str) -> None:
        for stop in list(self._running):
            _ask_to_stop(stop, reason)

    async def run(self, argv: list[str], report: Report) -> types.CallToolResult:
        loop, stop = asyncio.get_running_loop(), Future[str]()
        events: asyncio.Queue[Event | None] = asyncio.Queue()

        def post(event: Event | None) -> None:
            # A cancelled call may still be tidying up after the loop has closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(events.put_nowait, event)

        self._running.add(stop)
        work = self.threads.submit(self._work, argv, stop, post)
        work.add_done_callback(lambda _: post(None))
        try:
            warnings = await _follow(events, report)
        except BaseException:
            _ask_to_stop(stop, "Cancelled by the client")
            raise
        finally:
            self._running.discard(stop)
        result = work.result()
        result.content += [types.TextContent(type="text", text=f"warning: {text}") for text in warnings]
        return result

    def _work(
        self, argv: list[str], stop: Future[str], post: Callable[[Event], None]
    ) -> types.CallToolResult:
        try:
            if not stop.done():
                return self._result(self.dispatch(argv, stop, post))
        except BaseException as error:  # SystemExit too: one command must not end the server.
            if not stop.done():
                return refusal(error)
        return refusal(MiyabiError(Code.INTERRUPTED, stop.result()))

    def _result(self, ended: Exit) -> types.CallToolResult:
        document, text = None, ended.output
        with suppress(ValueError):
            document = json.loads(text)
        if not isinstance(document, dict):
            return types.CallToolResult(
                content=[types.TextContent(type="text", text=text)], is_error=ended.code != 0
            )
        bounded = self.pages.bound(document) if len(text) > PAGE_CHARACTERS else document
        return _structured(bounded, failed=ended.code != 0)


def _ask_to_stop(stop: Future[str], reason: str) -> None:
    with suppress(InvalidStateError):  # It has been asked already.
        stop.set_result(reason)


def refusal(error: BaseException) -> types.CallToolResult:
    if not isinstance(error, MiyabiError):
        error = MiyabiError(Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}")
    return _structured(plain(failure(error, "success", datetime.now(UTC))), failed=True)


def _structured(document: object, *, failed: bool) -> types.CallToolResult:
    # A lone surrogate, as from a file name that is not UTF-8, cannot go on the wire.
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=failed,
    )


async def _follow(events: "asyncio.Queue[Event | None]", report: Report) -> list[str]:
    """Report events until the work ends, and return its warnings, which progress alone might not show."""
    warnings: dict[str, None] = {}
    text = "Working"
    # The protocol wants a number that only grows; a command's own counts start again with each stage.
    for count in itertools.count(1):
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEARTBEAT_SECONDS):
                event = await events.get()
            if event is None:
                break
            text = _describe(event)
            if event.level == "warning" and len(warnings) < _MAX_WARNINGS:
                warnings[text] = None
        await report(count, None, text)
    return list(warnings)


def _describe(event: Event) -> str:
    issue = f"#{event.issue} " if event.issue else ""
    share = f" ({event.done or 0}/{event.total})" if event.total is not None else ""
    return one_line(issue + event.message + share)
