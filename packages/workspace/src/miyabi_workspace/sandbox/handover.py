"""The first program in a private network: it hands Miyabi sockets of that network, and becomes the command.

Run as `python -I -S -c SOURCE FD COUNT COMMAND...`. No helper stays behind for the command to tamper with.
"""

# The modules in front of these take longer to import than all the rest takes to run.
import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys


def main() -> None:
    link, count, *argv = sys.argv[1:]
    channel = _socket.socket(fileno=int(link))
    kinds = [_socket.SOCK_DGRAM, *[_socket.SOCK_STREAM] * int(count)]
    made = [_socket.socket(_socket.AF_INET, kind) for kind in kinds]
    numbers = b"".join(one.fileno().to_bytes(4, sys.byteorder) for one in made)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    if not channel.recv(1):
        raise SystemExit(1)
    channel.close()
    # Python ignores these two signals, and may have added a locale to its environment.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
        env = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if entry)
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        raise SystemExit(f"bwrap: execvp {argv[0]}: {error.strerror}") from None


if __name__ == "__main__":
    main()
