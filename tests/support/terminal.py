"""Run the real program on a pseudo-terminal."""

import os
import pty
import re
import signal
from contextlib import suppress
from dataclasses import dataclass

from support.cli import PROGRAM, Child

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


@dataclass
class Seen:
    code: int
    raw: str

    @property
    def screen(self):
        return _ESCAPES.sub("", self.raw)


def on_terminal(repo, *argv, env=None, when=None, typed="", interrupt=False):
    """Once the text `when` has appeared, type `typed` or send Ctrl-C's signal."""
    ours, theirs = pty.openpty()
    env = {**repo.env, "TERM": "xterm", "COLUMNS": "120", **(env or {})}
    shown = b""
    with Child(
        [*PROGRAM, *argv], cwd=repo.path, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as child:
        os.close(theirs)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
            while chunk := os.read(ours, 65536):
                shown += chunk
                if when and when.encode() in shown:
                    when = None
                    child.send_signal(signal.SIGINT) if interrupt else os.write(ours, typed.encode())
    os.close(ours)
    return Seen(child.returncode, shown.decode())
