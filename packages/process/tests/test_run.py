import os
import select
import sys
import threading

import pytest

from miyabi_process import (
    Cancel,
    CancelledError,
    Clock,
    ProgramNotFoundError,
    is_dead,
    process_id,
    run,
    spawn,
)


@pytest.fixture
def sh(tmp_path, env):
    def call(script, timeout=60, **options):
        return run(["sh", "-c", script], cwd=tmp_path, env=env, timeout=timeout, **options)

    return call


@pytest.fixture
def heard(tmp_path):
    """The next bytes from the pipe named `fifo`; empty once every process that had it open has ended."""
    os.mkfifo(tmp_path / "fifo")
    pipe = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([pipe], [], [], 60)[0], "a process still holds the pipe"
        return os.read(pipe, 100)

    yield read
    os.close(pipe)


def test_the_exit_code_and_both_streams_come_back(sh):
    done = sh(r"printf 'out\377'; printf err >&2; exit 3")
    assert (done.code, done.out, done.err, done.ok) == (3, "out\ufffd", "err", False)
    assert sh("printf a; printf b >&2; printf c", merge_stderr=True).out == "abc"
    assert sh("printf 0123456789", keep=3).out == "789"


def test_the_child_gets_the_given_environment_and_no_other(tmp_path, programs):
    assert run([str(programs / "env")], cwd=tmp_path, env={"ONLY": "this"}, timeout=60).out == "ONLY=this\n"


def test_arguments_reach_the_program_as_text(tmp_path, env):
    assert run(["printf", "%s", "$(id); *"], cwd=tmp_path, env=env, timeout=60).out == "$(id); *"


def test_a_program_that_reads_stdin_does_not_hang(sh):
    assert sh("cat").ok


def test_a_large_input_goes_on_stdin_whether_or_not_it_is_read(sh):
    data = b"0123456789" * 500_000
    assert sh("cat", stdin=data).stdout == data
    assert sh("true", stdin=data).ok


def test_the_time_limit_ends_the_whole_group_even_if_it_ignores_sigterm(sh, heard):
    done = sh("trap '' TERM; exec 3>fifo; sleep 300 & echo started; wait", timeout=2)
    assert (done.timed_out, done.ok, done.out) == (True, False, "started\n")
    assert heard() == b""


def test_a_background_process_neither_delays_the_result_nor_outlives_it(sh, heard):
    assert sh("exec 3>fifo; sleep 300 &").ok
    assert heard() == b""


def test_cancelling_ends_the_group(sh, heard):
    cancel = Cancel()
    canceller = threading.Thread(target=lambda: cancel.cancel(heard().decode()))
    canceller.start()
    with pytest.raises(CancelledError, match="enough"):
        sh("exec 3>fifo; sleep 300 & printf enough >&3; wait", cancel=cancel)
    canceller.join()
    assert heard() == b""


def test_nothing_starts_or_sleeps_once_cancelled(sh, tmp_path):
    cancel = Cancel()
    cancel.cancel()
    with pytest.raises(CancelledError):
        sh("touch ran", cancel=cancel)
    with pytest.raises(CancelledError):
        Clock().sleep(300, cancel)
    assert not (tmp_path / "ran").exists()


def test_cancellation_goes_down_to_children_and_not_up():
    parent = Cancel()
    one, other = parent.child(), parent.child()
    one.cancel("alone")
    assert not parent.cancelled
    parent.cancel("all")
    assert [token.reason for token in (one, other, parent.child())] == ["alone", "all", "all"]


@pytest.mark.parametrize("program", ["sh", "./absent", "./plain"])
def test_a_program_missing_from_the_childs_path_or_not_executable_is_named(tmp_path, program):
    (tmp_path / "plain").touch()
    with pytest.raises(ProgramNotFoundError) as raised:
        run([program], cwd=tmp_path, env={"PATH": str(tmp_path)}, timeout=60)
    assert raised.value.program == program


def test_a_relative_program_is_found_from_the_childs_folder(make_repo, env, monkeypatch):
    repo = make_repo({"hello": "#!/bin/sh\nprintf hello"})
    monkeypatch.chdir(repo.path.parent)
    for cwd in (repo.path, repo.path.relative_to(repo.path.parent)):
        assert run(["./hello"], cwd=cwd, env=env, timeout=60).out == "hello"


def test_a_spawned_child_can_be_talked_to_and_ends_with_the_block(tmp_path, env):
    with spawn(["cat"], cwd=tmp_path, env=env) as child:
        child.stdin.write(b"hello\n")
        child.stdin.flush()
        assert child.stdout.readline() == b"hello\n"
    assert child.returncode is not None


def test_only_an_ended_process_of_this_machine_is_dead(tmp_path, env):
    program = "import miyabi_process; print(miyabi_process.process_id(), end='')"
    ended = run([sys.executable, "-c", program], cwd=tmp_path, env=env, timeout=60).out
    assert is_dead(ended)
    assert not is_dead(process_id())
    assert not is_dead("elsewhere:" + ended.partition(":")[2])
