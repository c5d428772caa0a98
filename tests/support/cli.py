"""Run the real `dispatch` in this process, or name the real program."""

import io
import json
import subprocess
import sys
from dataclasses import dataclass

from miyabi_cli import Host, dispatch
from miyabi_process import Cancel, Clock

PROGRAM = [sys.executable, "-m", "miyabi_cli"]
# For the settings of a default test that runs an engine, since the machine may have no sandbox.
UNCONFINED = '\n[sandbox]\nmode = "off"\n'


class Child(subprocess.Popen):
    """Killed when its block fails or times out, where `Popen` would wait for it without end."""

    def __exit__(self, kind, error, trace):
        if error:
            self.kill()
        super().__exit__(kind, error, trace)


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def envelope(self):
        return json.loads(self.stdout)

    @property
    def data(self):
        assert self.code == 0, self.stderr
        return self.envelope["data"]

    @property
    def error(self):
        assert self.code != 0, self.stdout
        return json.loads(self.stderr.splitlines()[-1])["error"]

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


def miyabi(where, *argv, env=None, clock=None, cancel=None, events=None):
    """`where` is a `Repo`, whose environment `env` adds to, or a plain folder."""
    stdout, stderr = io.StringIO(), io.StringIO()
    full_env = {**getattr(where, "env", {}), **(env or {})}
    host = Host(
        getattr(where, "path", where),
        full_env,
        stdout,
        stderr,
        cancel or Cancel(),
        clock or Clock(),
        events=events,
    )
    code = dispatch([str(word) for word in argv], host)
    return Ran(code, stdout.getvalue(), stderr.getvalue())
