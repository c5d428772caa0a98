"""The report of one start of a runner, and the tests that it should run."""

import atexit
import itertools
import json
import os
import posix
import sys
import threading

FOLDER = globals()["FOLDER"]
SHIMS = os.path.join(FOLDER, "bin") + os.pathsep
GRACE_SECONDS = 1
DIED = "The process ended during this test."

with open(os.path.join(FOLDER, "run.json"), "rb") as _file:
    RUN = json.load(_file)
ROOT = RUN["root"]


def claim():
    """True for the outermost runner alone. Whatever it starts from now on sees no hooks."""
    if os.environ.get("MIYABI_HOOKS") != FOLDER:
        return False
    del os.environ["MIYABI_HOOKS"]
    if "PATH" in os.environ:
        os.environ["PATH"] = os.environ["PATH"].replace(SHIMS, "")
    return True


def release():
    os.environ["MIYABI_HOOKS"] = FOLDER
    os.environ["PATH"] = SHIMS + os.environ.get("PATH", os.defpath)


def now_running(key):
    """Tells the log of probes, if there is one, whose lines follow. An empty key stands for no test."""
    if RUN["log"]:
        log = posix.open(RUN["log"], posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT)
        posix.write(
            log, f"{posix.getpid()} >{key}".replace("\n", " ").encode(errors="backslashreplace") + b"\n"
        )
        posix.close(log)


def selection(runner):
    """The cases to run, or None for all."""
    return None if RUN["only"] is None else [case for case in RUN["only"] if case["runner"] == runner]


def from_root(path):
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.relpath(os.path.join(os.path.realpath(folder), name), ROOT)


def describe(error):
    try:
        return f"{type(error).__name__}: {error}"[:1000]
    except Exception:
        return type(error).__name__


def leave_threads_behind():
    """A test that failed may not have stopped its thread. Python would wait for it for ever."""
    others = [
        one for one in threading.enumerate() if not one.daemon and one is not threading.current_thread()
    ]
    for thread in others:
        thread.join(GRACE_SECONDS / len(others))
    if any(thread.is_alive() for thread in others):
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        posix._exit(0)


class Report:
    def __init__(self, runner):
        self.ids = itertools.count()
        self.failed = False
        # Tests replace `open`, `os.write` and `json.dumps`, so what a report needs is taken now.
        self.encode = json.JSONEncoder(ensure_ascii=False).encode
        for number in itertools.count(1):
            try:
                self.file = open(os.path.join(FOLDER, "reports", f"{number:06}"), "xb", buffering=0)  # noqa: SIM115
                break
            except FileExistsError:
                continue
        self.write(runner)

    def write(self, line):
        try:
            self.file.write(line.encode(errors="backslashreplace") + b"\n")
        except (OSError, ValueError):
            return False
        return True

    def begin(self, case):
        """The test counts as failed until `record` says otherwise."""
        case["id"] = next(self.ids)
        self.write(self.encode({**case, "status": "failed", "message": DIED}))
        return case

    def record(self, case):
        if "id" not in case:
            case["id"] = next(self.ids)
        self.failed |= case["status"] == "failed"
        self.write(self.encode(case))

    def close(self, finished):
        """Whether the runner should exit 0 because its failures are all in the report."""
        written = finished and self.write('{"finished": true}')
        self.file.close()
        if written and self.failed and hasattr(threading, "_register_atexit"):
            threading._register_atexit(leave_threads_behind)
        return written and self.failed
