"""Hand Miyabi a socket that hears which connections a sandbox's private network refuses, and nothing else.

Run as `python -I -S tap.py INSIDE BACK`, with a socket of that network and one to Miyabi. It is a program of its
own because a process with threads cannot enter a user namespace.
"""

import _socket
import ctypes
import fcntl
import struct
import sys

_SIOCGSKNS, _NS_GET_USERNS, _SO_ATTACH_FILTER = 0x894C, 0xB701, 26
# In BPF: keep the headers of a packet whose sequence number is 0, as that of a refusal is.
_FILTER = ((0x20, 0, 0, 24), (0x15, 0, 1, 0), (0x06, 0, 0, 40), (0x06, 0, 0, 0))


def main() -> None:
    inside, back = map(int, sys.argv[1:])
    libc, network = ctypes.CDLL(None), fcntl.ioctl(inside, _SIOCGSKNS)
    libc.setns(fcntl.ioctl(network, _NS_GET_USERNS), 0)  # Root is in that one already.
    if libc.setns(network, 0):
        raise SystemExit(1)
    tap = _socket.socket(_socket.AF_INET, _socket.SOCK_RAW, _socket.IPPROTO_TCP)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _FILTER))
    tap.setsockopt(
        _socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(_FILTER), ctypes.addressof(code))
    )
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", tap.fileno()))
    _socket.socket(fileno=back).sendmsg([b"."], [rights])


if __name__ == "__main__":
    main()
