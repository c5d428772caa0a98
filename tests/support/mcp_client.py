"""An MCP client that writes raw frames, for tests that care about the wire."""

import json
import os
import queue
import subprocess
import tempfile
import threading
from contextlib import contextmanager

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}


def frame(**message):
    return json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n"


class Wire:
    """`lines` is everything that the server wrote to stdout; `notifications` what was passed over so far."""

    def __init__(self, process):
        self.process, self.lines, self.notifications = process, [], []
        self._inbox, self._replies, self._last_id = queue.Queue(), {}, 0
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)
            self._inbox.put(line)
        self._inbox.put(b"")

    def write(self, data):
        os.write(self.process.stdin.fileno(), data)

    def send(self, method, **params):
        self._last_id += 1
        self.write(frame(id=self._last_id, method=method, params=params))
        return self._last_id

    def notify(self, method, **params):
        self.write(frame(method=method, params=params))

    def receive(self):
        line = self._inbox.get(timeout=240)
        assert line, "the server closed its stdout"
        message = json.loads(line)
        if "id" in message:
            self._replies[message["id"]] = message
        else:
            self.notifications.append(message)
        return message

    def reply(self, number):
        while number not in self._replies:
            self.receive()
        return self._replies.pop(number)

    def ask(self, method, **params):
        return self.reply(self.send(method, **params))["result"]

    def start(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments, _meta={"progressToken": tool})

    def call(self, tool, /, **arguments):
        return self.reply(self.start(tool, **arguments))["result"]

    def finish(self):
        """Close the server's input and give its exit code."""
        self.process.stdin.close()
        code = self.process.wait(60)
        self.reader.join()
        return code


@contextmanager
def connected(argv, cwd, env):
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=log) as process,
    ):
        wire = Wire(process)
        try:
            wire.hello = wire.ask("initialize", **HELLO)
            wire.notify("notifications/initialized")
            yield wire
            wire.finish()
        except BaseException as error:
            log.seek(0)
            error.add_note(f"The server's stderr:\n{log.read().decode(errors='replace')}")
            raise
        finally:
            process.kill()
            wire.reader.join()
