"""Which of this machine's own services a command tried to reach, on a loopback where they are not."""

import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from miyabi_process import run
from miyabi_workspace.sandbox.hosts import is_loopback

_LOCAL_PORT = re.compile(r"(?:localhost|127\.\d+\.\d+\.\d+|::1)\W{1,4}(?:port\W{1,2})?(\d{2,5})\b")
_CONNECTION_REFUSED = re.compile(r"(?i)refused|(failed to|could ?n.?t) connect")
_RESET = 0x04


def ports_complained_of(output: str) -> set[int]:
    return set(map(int, _LOCAL_PORT.findall(output))) if _CONNECTION_REFUSED.search(output) else set()


def open_tap(inside: socket.socket) -> socket.socket | None:
    """A socket that hears the refusals in the private network of `inside`. None where the kernel allows none."""
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with ours, theirs, suppress(OSError):
        passed = (inside.fileno(), theirs.fileno())
        argv = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tap.py")), *map(str, passed)]
        if run(argv, cwd=Path("/"), env={}, timeout=30, pass_fds=passed).ok:
            tap = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
            tap.setblocking(False)
            return tap
    return None


def ports_refused(tap: socket.socket) -> set[int]:
    """Since it was last asked. A packet is 20 bytes of IP, then TCP."""
    ports = set()
    with suppress(OSError):
        for _ in range(1000):
            if (packet := tap.recv(40))[33] & _RESET:
                ports.add(int.from_bytes(packet[20:22]))
    return ports


def listening() -> Iterator[tuple[str, int]]:
    """The loopback addresses and ports at which this machine has a server."""
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with suppress(OSError):
            text = Path("/proc/net", table).read_text()
            for packed, port in re.findall(r": (\w+):(\w{4}) \w+:0000 0A", text):
                words = (int(packed[at : at + 8], 16) for at in range(0, len(packed), 8))
                raw = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                address = socket.inet_ntop(family, raw).removeprefix("::ffff:") if any(raw) else "127.0.0.1"
                if is_loopback(address):
                    yield address, int(port, 16)
