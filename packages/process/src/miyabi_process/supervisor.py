"""Run a command, and end all that it started when it exits, when the worker says so, or when the worker dies.

Run as `python -I -S supervisor.py FD`. FD is a socket to the worker, which the kernel closes however that ends.
Every command waits for this program to start, so it imports little.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import select
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_MARK = "MIYABI_COMMAND"
_NOTICE_SECONDS = 1


def main() -> None:
    worker = int(sys.argv[1])
    with open(worker, "rb", closefd=False) as file:
        argv, env, cwd, passed, locks, folders = marshal.load(file)
    for descriptor in (worker, *locks):
        os.set_inheritable(descriptor, False)
    mark = None if _adopt_orphans() else os.urandom(16).hex()
    signals = _hear_signals()
    command, error = _start(argv, env | ({_MARK.encode(): mark.encode()} if mark else {}), cwd)
    for descriptor in (0, 1, 2, *passed):
        os.close(descriptor)
    try:  # noqa: SIM105
        os.write(worker, bytes([error]))
    except OSError:
        pass
    if (status := _wait(command, signals, worker)) is None:
        os.killpg(0, _signal.SIGTERM)
        status = _wait(command, signals, None)
    while _end_marked(mark) if mark else _end_children():
        pass
    if _has_died(worker):
        _remove(folders)
        os.killpg(0, _signal.SIGKILL)
    _exit_as(_signal.SIGKILL if status is None else status)


def _adopt_orphans() -> bool:
    """From now on a daemon that loses its parent becomes our child. Only Linux can do that."""
    try:
        import ctypes

        return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    except ImportError:
        return False


def _hear_signals() -> int:
    """A pipe that can be read after each signal. Those that the command's group gets do not end us."""
    heard, told = os.pipe()
    os.set_blocking(told, False)
    _signal.set_wakeup_fd(told, warn_on_full_buffer=False)
    for number in (_signal.SIGCHLD, _signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):
        _signal.signal(number, lambda *_: None)
    return heard


def _start(argv: list[bytes], env: dict[bytes, bytes], cwd: bytes) -> tuple[int, int]:
    """The command's id, and the error number if it could not be executed."""
    heard, told = os.pipe()
    if not (command := os.fork()):
        try:
            for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these two.
                _signal.signal(number, _signal.SIG_DFL)
            os.chdir(cwd)
            os.execve(argv[0], argv, env)
        except OSError as error:
            os.write(told, bytes([error.errno or 1]))
        finally:
            os._exit(127)
    os.close(told)
    return command, sum(os.read(heard, 1))


def _wait(command: int, signals: int, worker: int | None) -> int | None:
    """The command's status. None as soon as the `worker` speaks or dies, or, without one, after a moment."""
    poll, deadline = select.poll(), time.monotonic() + _NOTICE_SECONDS
    for descriptor in filter(None, (signals, worker)):
        poll.register(descriptor, select.POLLIN)
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == command:
            return status
        if not ended:
            ready = poll.poll(None if worker else max(0, deadline - time.monotonic()) * 1000)
            if [descriptor for descriptor, _ in ready] != [signals]:
                return None
            os.read(signals, 4096)


def _end_children() -> bool:
    """Whether there were any. Their children are ours next."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    everyone = map(int, filter(str.isdigit, os.listdir("/proc")))  # noqa: PTH208
    killed = [pid for pid in everyone if _parent_of(pid) == os.getpid() and _kill(pid)]
    for pid in killed:
        os.waitpid(pid, 0)
    return bool(killed)


def _parent_of(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _end_marked(mark: str) -> bool:
    """Where orphans cannot be adopted, they are known by a variable that they have inherited."""
    import subprocess

    argv = ["/bin/ps", "-axEww" if sys.platform == "darwin" else "axeww", "-o", "pid=,command="]
    try:
        listing = subprocess.run(argv, input=b"", capture_output=True, check=False).stdout
    except OSError:
        return False
    marked = (int(line.split()[0]) for line in listing.splitlines() if f"{_MARK}={mark}".encode() in line)
    return sum(map(_kill, marked)) > 0


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, _signal.SIGKILL)
    except OSError:
        return False
    return True


def _has_died(worker: int) -> bool:
    os.set_blocking(worker, False)
    try:
        return not os.read(worker, 1)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def _remove(folders: list[bytes]) -> None:
    import subprocess

    # A build may have left folders that cannot be written to.
    script = 'chmod -R u+rwx "$@"; rm -rf "$@"'
    argv = ["/bin/sh", "-c", script, "sh", *map(os.fsdecode, folders)]
    subprocess.run(argv, env={"PATH": os.defpath}, input=b"", capture_output=True, check=False)


def _exit_as(status: int) -> None:
    if os.WIFSIGNALED(status):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if (number := os.WTERMSIG(status)) != _signal.SIGKILL:
            _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status))


if __name__ == "__main__":
    main()
