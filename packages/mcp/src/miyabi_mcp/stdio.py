"""Serve over this process's stdin and stdout, and end tidily when the input does or a signal comes."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from miyabi_mcp.program import Program
from miyabi_mcp.server import open_server

_GRACE_SECONDS = 5


def serve(program: Program, *, read_only: bool = False, until: Callable[[], bool] = lambda: False) -> None:
    """Return when the client has left or `until()` is true, and no call is running any more."""
    outcome: Future[None] = Future()

    def connect(server: Server[Any]) -> None:
        try:
            anyio.run(_connect, server)
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    with open_server(program, read_only=read_only) as server:
        # Nothing can interrupt the SDK's read of stdin, so it gets a thread that may be left behind.
        threading.Thread(target=connect, args=[server], daemon=True).start()
        while not (outcome.done() or until()):
            wait([outcome], timeout=0.1)
    if outcome.done() and (error := outcome.exception()):
        # A client that closed its end of stdout has left like any other.
        rest = error.split(BrokenPipeError)[1] if isinstance(error, BaseExceptionGroup) else error
        if rest:
            raise rest


async def _connect(server: Server[Any]) -> None:
    """Relay both ways, counting requests: at the end of input the SDK would drop those still unanswered."""
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[object] = set()

    async with stdio_server() as (read, write), anyio.create_task_group() as relays:

        async def relay_requests() -> None:
            async with read, to_server:
                async for item in read:
                    match getattr(item, "message", None):
                        case types.JSONRPCRequest(id=number):
                            unanswered.add(number)
                        case types.JSONRPCNotification(
                            method="notifications/cancelled", params={"requestId": int() | str() as number}
                        ):
                            unanswered.discard(number)
                    await to_server.send(item)
                with anyio.move_on_after(_GRACE_SECONDS):
                    while unanswered:
                        await anyio.sleep(0.01)

        async def relay_replies() -> None:
            async with write, from_server:
                async for item in from_server:
                    await write.send(item)
                    if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                        unanswered.discard(item.message.id)

        relays.start_soon(relay_requests)
        relays.start_soon(relay_replies)
        try:
            async with incoming, outgoing:
                await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            # Until the block ends stdout leads to stderr; afterwards a buffered print would reach the wire.
            sys.stdout.flush()
