"""Whatever a command started ends with it, or with its worker."""

import os
import select
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from miyabi_workspace import Access, is_claimed
from support.cli import Child
from support.engines import runner_for
from support.forges import eventually
from support.tools import with_srt

# It leaves its session, its parent and its variables behind, and holds the pipe `alive` open.
DAEMON = """
import os, signal, sys, tempfile, time
tempfile.mkdtemp()
os.set_inheritable(os.open("alive", os.O_WRONLY), True)
if not os.fork():
    os.setsid()
    if not os.fork():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        script = "import time; open('started', 'w'); time.sleep(600)"
        os.execve(sys.executable, [sys.executable, "-c", script], {} if sys.platform == "linux" else os.environ)
    os._exit(0)
while not os.path.exists("started"):
    time.sleep(0.01)
time.sleep(float(sys.argv[1]))
"""
WORKER = """
import os, sys
from dataclasses import replace
from pathlib import Path
from miyabi_process import Cancel
from miyabi_workspace import Access, SandboxConfig, claim_folder, open_runner
work, settings, *argv = sys.argv[1:]
runner = open_runner(SandboxConfig(**eval(settings)), os.environ, Cancel(), checkout=Path.home())
with claim_folder(Path(work)) as claim:
    replace(runner, locks=(claim.lock,)).run(argv, Access(Path(work)), timeout=600)
"""
SANDBOXES = [
    {"mode": "off"},
    pytest.param({"mode": "required"}, marks=pytest.mark.e2e),
    pytest.param({"mode": "required", "tool": "srt"}, marks=pytest.mark.e2e),
]


@pytest.fixture
def work(tmp_path, tmp_path_factory, env, sandbox):
    (path := tmp_path / "work").mkdir()
    # Short, since srt puts a socket in it.
    env["TMPDIR"] = str(tmp_path_factory.mktemp("t"))
    if "tool" in sandbox:
        with_srt(env, tmp_path / "bin")
    return path


@contextmanager
def daemon_in(work):
    """Yields a function that tells whether the daemon is gone."""
    os.mkfifo(work / "alive")
    with os.fdopen(os.open(work / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        yield lambda: bool(select.select([pipe], [], [], 0)[0])


@pytest.mark.parametrize("sandbox", SANDBOXES, ids=str)
def test_a_daemon_and_temporary_files_do_not_outlive_their_command(work, env, sandbox):
    with daemon_in(work) as is_gone:
        runner = runner_for(Path(env["HOME"]), env, **sandbox)
        assert runner.run(["python", "-c", DAEMON, "0"], Access(work), timeout=60).ok
        assert is_gone()
    assert not any(Path(env["TMPDIR"]).iterdir())


@pytest.mark.parametrize("sandbox", SANDBOXES, ids=str)
def test_nothing_outlives_a_worker_that_is_killed_and_its_folder_is_held_until_then(work, env, sandbox):
    argv = [sys.executable, "-c", WORKER, work, repr(sandbox), "python", "-c", DAEMON, "600"]
    with daemon_in(work) as is_gone, Child(argv, env=env) as worker:
        eventually(lambda: (work / "started").exists() or worker.poll())
        assert (is_claimed(work), is_gone()) == (True, False)
        worker.kill()
        eventually(lambda: not is_claimed(work))
        assert is_gone()
    assert not any(Path(env["TMPDIR"]).iterdir())


@pytest.mark.parametrize(("script", "code"), [("exit 3", 3), ("kill -TERM $$", -15), ("kill -PIPE $$", -13)])
def test_a_command_ends_as_it_would_by_itself(tmp_path, env, script, code):
    assert runner_for(tmp_path, env).run(["sh", "-c", script], Access(tmp_path), timeout=30).code == code
