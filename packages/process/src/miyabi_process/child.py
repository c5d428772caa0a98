"""Start a program in its own process group, and leave nothing of that group behind."""

import errno
import marshal
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from miyabi_process.clock import Cancel
from miyabi_process.scratch import scratch_folders

PIPE = subprocess.PIPE
_POLL_SECONDS = 0.05
_FOLLOWED_BYTES = 8_000_000
_SUPERVISOR, _SUPERVISOR_SECONDS = str(Path(__file__).absolute().with_name("supervisor.py")), 30
_Stream = int | IO[bytes]


class ProgramNotFoundError(Exception):
    def __init__(self, program: str) -> None:
        super().__init__(f"{program} is not installed, not on PATH or not executable")
        self.program = program


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: bytes
    stderr: bytes
    seconds: float
    timed_out: bool = False
    # The size of the longer stream, before `keep` cut it.
    largest_output: int = 0

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def err(self) -> str:
        return self.stderr.decode(errors="replace")


@dataclass(frozen=True)
class Supervision:
    """Ends all that a program started, daemons included, even if this process is killed. Not on Windows.

    The child is then the supervisor, which exits as the program did. It keeps the descriptors in `locks` open
    until nothing is left. If this process has died, it also removes every `scratch_folder`.
    """

    locks: tuple[int, ...] = ()


@contextmanager
def spawn(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: _Stream = PIPE,
    stdout: _Stream = PIPE,
    stderr: _Stream = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
    supervision: Supervision | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """A running child to talk to. Its whole process group ends with the block."""
    # Looked up on the child's PATH, not on ours.
    name = str(cwd.absolute() / argv[0]) if Path(argv[0]).name != argv[0] else argv[0]
    program = shutil.which(name, path=env.get("PATH", os.defpath))
    if program is None:
        raise ProgramNotFoundError(argv[0])
    argv = [program, *argv[1:]]

    def start(
        argv: list[str], cwd: Path, env: Mapping[str, str], fds: Sequence[int]
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=dict(env),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=fds,
            start_new_session=True,
        )

    with ExitStack() as stack:
        if supervision is None or sys.platform == "win32":
            child = stack.enter_context(start(argv, cwd, env, pass_fds))
            stack.callback(_end_group, child)
        else:
            ours, theirs = map(stack.enter_context, socket.socketpair())
            script = [sys.executable, "-I", "-S", _SUPERVISOR, str(theirs.fileno())]
            # Python may need this variable to start, and must load nothing from the program's folder.
            own_env = {name: env[name] for name in ("LD_LIBRARY_PATH",) if name in env}
            fds = (theirs.fileno(), *pass_fds, *supervision.locks)
            child = stack.enter_context(start(script, Path("/"), own_env, fds))
            stack.callback(_dismiss, child, ours)
            theirs.close()
            ours.sendall(_order(argv, cwd, env, pass_fds, supervision))
            if error := sum(ours.recv(1) or [errno.ECHILD]):
                raise OSError(error, os.strerror(error), program)
        yield child


def _order(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], fds: Sequence[int], supervision: Supervision
) -> bytes:
    """Text goes as bytes, since the supervisor has no locale."""
    words, folders = (list(map(os.fsencode, texts)) for texts in (argv, scratch_folders()))
    variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    return marshal.dumps((words, variables, bytes(cwd.absolute()), tuple(fds), supervision.locks, folders))


def _dismiss(supervisor: subprocess.Popen[bytes], channel: socket.socket) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        channel.send(b".")
        supervisor.wait(_SUPERVISOR_SECONDS)
    _end_group(supervisor)


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    cancel: Cancel | None = None,
    stdin: bytes = b"",
    merge_stderr: bool = False,
    keep: int | None = None,
    on_output: Callable[[bytes], None] | None = None,
    pass_fds: Sequence[int] = (),
    meanwhile: Callable[[int], AbstractContextManager[object]] = nullcontext,
    supervision: Supervision | None = None,
) -> Completed:
    """Run to the end or to `timeout`. `keep` bounds each stream to its last so many bytes.

    `on_output` gets whole lines of either stream as they come, and at the end whatever is left.
    `meanwhile` gets the child's id, and is left before the child's group is ended.
    Streams are files, not pipes, so a grandchild that holds one open cannot make us wait.
    """
    cancel = cancel or Cancel()
    cancel.check()
    started = time.monotonic()
    with ExitStack() as files:
        given, out, err = (files.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin)
        given.seek(0)
        followers = [_Follower(file, on_output) for file in (out, err)] if on_output else []
        for follower in reversed(followers):
            files.callback(follower.read, to_the_end=True)
        with (
            spawn(
                argv,
                cwd=cwd,
                env=env,
                stdin=given,
                stdout=out,
                stderr=out if merge_stderr else err,
                pass_fds=pass_fds,
                supervision=supervision,
            ) as child,
            meanwhile(child.pid),
        ):
            # A blocking wait in a thread returns at once; `Popen.wait(timeout)` polls.
            waiter = threading.Thread(target=child.wait, daemon=True)
            waiter.start()
            while waiter.is_alive() and time.monotonic() - started < timeout:
                cancel.check()
                waiter.join(_POLL_SECONDS)
                for follower in followers:
                    follower.read()
            timed_out = waiter.is_alive()
        seconds = time.monotonic() - started
        largest = max(os.fstat(file.fileno()).st_size for file in (out, err))
        return Completed(child.returncode, _tail(out, keep), _tail(err, keep), seconds, timed_out, largest)


@dataclass
class _Follower:
    file: IO[bytes]
    tell: Callable[[bytes], None]
    position: int = 0
    unfinished: bytes = b""

    def read(self, *, to_the_end: bool = False) -> None:
        # The child shares the file's offset, which must not move while it runs.
        if sys.platform == "win32":
            fresh = _tail(self.file, _FOLLOWED_BYTES) if to_the_end else b""
        else:
            fresh = os.pread(self.file.fileno(), _FOLLOWED_BYTES, self.position)
        self.position += len(fresh)
        text = self.unfinished + fresh
        cut = len(text) if to_the_end or len(text) > 4 * _FOLLOWED_BYTES else text.rfind(b"\n") + 1
        self.unfinished = text[cut:]
        if cut:
            self.tell(text[:cut])


def _tail(file: IO[bytes], keep: int | None) -> bytes:
    size = file.seek(0, os.SEEK_END)
    file.seek(0 if keep is None else max(0, size - keep))
    return file.read()


def _end_group(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
        return
    with suppress(ProcessLookupError, PermissionError):
        if child.returncode is None:
            # A moment's notice lets git remove its lock files.
            os.killpg(child.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
        os.killpg(child.pid, signal.SIGKILL)
