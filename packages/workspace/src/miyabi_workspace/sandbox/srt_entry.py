"""The first program inside srt: it starts the command in its own folder, with its own environment.

Run as `python -I -S -c SOURCE FOLDER`. It stays, because srt reports a command that a signal ended as a success.
"""

# ruff: noqa: TID251
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

# srt's makes Java use the proxy, and the supervisor's marks what it has to end.
_INHERITED = ("JAVA_TOOL_OPTIONS", "MIYABI_COMMAND")


def main() -> None:
    folder = Path(sys.argv[1])
    order = json.loads((folder / "srt" / "order.json").read_text())
    # On Linux the proxy appears at another port, and a moment after we start.
    port = int(os.environ["HTTP_PROXY"].rpartition(":")[2])
    _wait_for(port)
    ours, theirs = (f"@127.0.0.1:{number}" for number in (order["port"], port))
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= {name: value.replace(ours, theirs) for name, value in order["env"].items()}
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    (folder / "state" / "started").touch()
    try:
        code = subprocess.call(order["argv"], cwd=order["cwd"], env=env)
    except OSError as error:
        raise SystemExit(f"srt: execvp {order['argv'][0]}: {error.strerror}") from None
    raise SystemExit(code if code >= 0 else 128 - code)


def _wait_for(port: int) -> None:
    for _ in range(1000):
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.01)
    raise SystemExit("srt: its way to the proxy did not open")


if __name__ == "__main__":
    main()
