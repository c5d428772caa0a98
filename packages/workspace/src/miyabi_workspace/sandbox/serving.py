"""Serve sockets on a thread of their own, for as long as a block lasts."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field

import h11

from miyabi_workspace.sandbox.outbound import Stream, copy, join

Handler = Callable[[Stream], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

# Untrusted code must not be able to use up our own file descriptors.
_MOST_CONNECTIONS = 256
_ONE_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"expect", b"host")


@dataclass
class Server:
    """Its methods are for the serving thread."""

    _tasks: set[asyncio.Task[None]] = field(default_factory=set)
    _room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_MOST_CONNECTIONS))

    def listen(self, listener: socket.socket, handler: Handler) -> None:
        # Connections inherit it. asyncio sets it only on sockets that were made with a protocol's number.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.listen(512)
        listener.setblocking(False)
        self.start(self._accept(listener, handler))

    def start(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listener: socket.socket, handler: Handler) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            try:
                await self._room.acquire()
                self.start(self._handle(Stream(*await asyncio.open_connection(sock=connection)), handler))
            except asyncio.CancelledError:
                connection.close()
                raise

    async def _handle(self, client: Stream, handler: Handler) -> None:
        try:
            with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError):
                await handler(client)
        finally:
            client.writer.close()
            self._room.release()


@contextmanager
def serving(begin: Callable[[Server], Awaitable[None]]) -> Iterator[None]:
    loop, stop = asyncio.new_event_loop(), asyncio.Event()

    async def main() -> None:
        server = Server()
        server.start(begin(server))
        await stop.wait()

    def run() -> None:
        # Closing the runner cancels whatever is still being served.
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(main())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


async def serve_tls(client: Stream, context: ssl.SSLContext, handler: Handler) -> None:
    """Through a pair of sockets, since `client` may have read the start of the handshake already."""
    near, far = socket.socketpair()
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    with ExitStack() as stack:
        carrying = asyncio.create_task(join(client, Stream(*await asyncio.open_connection(sock=near))))
        stack.callback(lambda: carrying.cancel() or carrying.cancelled() or carrying.exception())
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, far, ssl=context)
        stack.callback(transport.abort)
        writer = asyncio.StreamWriter(transport, protocol, reader, loop)
        with closing(writer):
            await handler(Stream(reader, writer))
        await carrying


@dataclass(frozen=True)
class Exchange:
    """One HTTP request, whose body has yet to be read. Its connection carries no other."""

    client: Stream
    parser: h11.Connection
    request: h11.Request

    @classmethod
    async def read(cls, client: Stream) -> "Exchange":
        parser = h11.Connection(h11.SERVER)
        request = await _next(parser, client)
        if not isinstance(request, h11.Request):
            raise EOFError
        return cls(client, parser, request)

    @property
    def headers(self) -> Headers:
        """Those that are meant for the server."""
        return [pair for pair in self.request.headers.raw_items() if pair[0].lower() not in _ONE_HOP]

    async def answer(self, status: str, text: str, header: str = "") -> None:
        body = f"{text}\n".encode(errors="replace")
        head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
        self.client.writer.write(f"{head}{header}Connection: close\r\n\r\n".encode() + body)
        with suppress(TimeoutError):
            # Closing with the request unread would reset the connection, and lose the answer.
            async with asyncio.timeout(1):
                while await self.client.reader.read(1 << 16):
                    pass

    async def pass_on(
        self, server: Stream, target: bytes, headers: Headers, *, upgrade: bool = False
    ) -> None:
        """With `upgrade`, the two go on talking. Otherwise nothing after this request reaches the server."""
        try:
            sender = h11.Connection(h11.CLIENT)
            headers = [*headers, (b"Connection", b"Upgrade" if upgrade else b"close")]
            event: object = h11.Request(method=self.request.method, target=target, headers=headers)
            if self.parser.they_are_waiting_for_100_continue:
                self.client.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            while isinstance(event, h11.Request | h11.Data):
                server.writer.write(sender.send(event))
                await server.writer.drain()
                event = await _next(self.parser, self.client)
            server.writer.write(sender.send(h11.EndOfMessage()))
            if upgrade:
                return await join(self.client, server)
            await self._bring_back(server)
        finally:
            server.writer.close()

    async def _bring_back(self, server: Stream) -> None:
        """A client that hangs up ends the request, which may be one that is being paid for."""

        async def watch() -> None:
            with suppress(OSError):
                await self.client.reader.read(1)
            server.writer.close()

        watching = asyncio.create_task(watch())
        try:
            while (head := await server.reader.readuntil(b"\r\n\r\n"))[9:10] == b"1":
                self.client.writer.write(head)
            lines = (line for line in head.split(b"\r\n")[:-2] if not line.lower().startswith(b"connection:"))
            self.client.writer.write(b"\r\n".join([*lines, b"Connection: close\r\n\r\n"]))
            await copy(server.reader, self.client.writer)
        finally:
            watching.cancel()


async def _next(parser: h11.Connection, client: Stream) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await client.reader.read(1 << 16))
    return event
