"""Our own scripts, in real bubblewrap, among decoy credentials in a scratch home."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_engines import Task
from miyabi_workspace import Access
from support.engines import engine_for, runner_for
from support.repos import Repo

pytestmark = pytest.mark.e2e
DECOY = "decoy-credential-0123456789"


@pytest.fixture
def home(env):
    return Repo(env["HOME"], env)


@pytest.fixture
def checkout(home, env):
    return Repo.create(home.path / "code" / "project", env, {"a.txt": "mine\n"})


@pytest.fixture
def work(home):
    (path := home.path / ".cache" / "miyabi" / "work" / "1").mkdir(parents=True)
    return path


@pytest.fixture
def shell(checkout, work, env):
    def run(script, *, listed=(), timeout=60, **access):
        runner = runner_for(checkout.path, env, "required", readable=listed)
        return runner.run(["sh", "-c", script], Access(work, **access), timeout=timeout, merge_stderr=True)

    return run


def test_an_engine_sees_no_credential_checkout_or_other_workspace(home, checkout, work, env, tmp_path):
    names = """.ssh/id_ed25519 .config/gh/hosts.yml .netrc .git-credentials .aws/credentials .cargo/credentials.toml
        .claude/.credentials.json .codex/auth.json .local/share/uv/credentials/credentials.toml
        .local/share/keyrings/login .cache/miyabi/work/2/file code/project/.env ../agent/socket"""
    names = names.split()
    home.write(dict.fromkeys(names, DECOY) | {".npmrc": f"//registry.invalid/:_authToken={DECOY}"})
    home.write({".cargo/bin/cargo": "#!/bin/sh\n", ".local/bin/tool": "#!/bin/sh\n"})
    checkout.git("config", "http.extraHeader", DECOY)
    # A careless PATH must not uncover the folders on it.
    folders = [home.path / ".cargo/bin", home.path / ".local/bin", home.path, checkout.path]
    env |= {"GITHUB_TOKEN": DECOY, "PATH": os.pathsep.join([env["PATH"], *map(str, folders)])}
    script = f"env | grep -c {DECOY}; grep -rl {DECOY} {tmp_path} | wc -l"

    def found(mode):
        engine = engine_for(checkout.path, env, mode=mode, command=["sh", "-c", script])
        return engine.edit(Task("code", "", 1), work).text.split()

    assert found("off") == ["0", str(len(names) + 2)]
    assert found("required") == ["0", "0"]


def test_other_processes_are_out_of_sight(shell):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"DECOY": DECOY}) as ours:
        assert shell(f"test -e /proc/{ours.pid}").code == 1
        assert shell("test -e /proc/self/environ").ok


def test_only_the_workspace_and_what_is_named_keep_writes(shell, home, checkout, work, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    home.write({".pyenv/version": "3.12\n"})
    targets = [work, cache, home.path, home.path / ".pyenv", checkout.path, tmp_path]
    shell("; ".join(f"echo x > {folder}/planted" for folder in targets), writable=(cache,))
    assert [folder for folder in targets if (folder / "planted").exists()] == [work, cache]
    assert shell("echo x > ~/.cache/scratch && echo x > /tmp/scratch && test ! -w /usr && test ! -w /").ok


def test_read_only_covers_the_workspace_or_a_part_of_it(shell, work):
    (work / "deps").mkdir()
    assert not shell("touch new", read_only=True).ok
    assert shell("touch new && ! touch deps/new", readable=(work / "deps",)).ok


def test_a_link_left_by_untrusted_code_uncovers_nothing(shell, home, work, tmp_path):
    home.write({".ssh/keys/id": DECOY})
    for link in (work / "deps", tmp_path / "cached"):
        link.symlink_to(home.path / ".ssh")
    paths = (work / "deps", work / "deps" / "keys", tmp_path / "cached")
    for access in ({"readable": paths}, {"writable": paths}):
        assert (
            shell(f"echo ran; cat ~/.ssh/keys/id deps/keys/id {paths[2]}/keys/id 2>/dev/null", **access).out
            == "ran\n"
        )


def test_the_setting_adds_readable_paths(shell, home, checkout):
    home.write({"data/set.csv": "1\n"})
    checkout.write({"fixtures/big.bin": "2\n"})
    listed = ["~/data", "fixtures", "/no/such/path"]
    assert (
        shell(
            f"cat ~/data/set.csv {checkout.path}/fixtures/big.bin; touch ~/data/x 2>/dev/null", listed=listed
        ).out
        == "1\n2\n"
    )
    assert not (home.path / "data" / "x").exists()


def test_toolchains_under_home_work(shell, home, env):
    reads = '#!/bin/sh\ncat "$HOME/{}"\n'.format
    layouts = {
        ".pyenv/shims/a": ".pyenv/versions/3/data",
        ".nvm/versions/node/v22/bin/b": ".nvm/versions/node/v22/lib/data",
        ".cargo/bin/c": ".rustup/toolchains/stable/data",
        "sdk/go/bin/d": "sdk/go/pkg/tool/data",
        "apps/venv/bin/e": "apps/venv/pyvenv.cfg",
        "npm/lib/node_modules/f/f": "npm/lib/node_modules/dependency/data",
    }
    for program, data in layouts.items():
        home.write({program: reads(data), data: Path(program).name})
    home.write({".config/pip/pip.conf": "[global]\ntimeout = 5\n"})
    (links := home.path / ".local" / "bin").mkdir(parents=True)
    (links / "e").symlink_to("../../apps/venv/bin/e")
    (links / "f").symlink_to(home.path / "npm/lib/node_modules/f/f")
    folders = [links, *((home.path / program).parent for program in list(layouts)[:4])]
    env["PATH"] = os.pathsep.join([*map(str, folders), env["PATH"]])
    assert shell("a; b; c; d; e; f; tail -1 ~/.config/pip/pip.conf").out == "abcdeftimeout = 5\n"


def test_a_venv_in_the_checkout_works_but_does_not_bring_the_checkouts_code(shell, home, checkout):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout.path / ".venv"], check=True)
    [site] = checkout.path.glob(".venv/lib/*/site-packages")
    (site / "editable.pth").write_text(f"{checkout.path}\n{home.path}/code/library\n")
    checkout.write({"ours.py": ""})
    home.write({"code/library/sibling/__init__.py": "", "code/library/.env": DECOY})
    python = checkout.path / ".venv/bin/python"
    assert shell(f"{python} -c 'import sibling, ssl' && test ! -e ~/code/library/.env").ok
    assert "No module named 'ours'" in shell(f"{python} -c 'import ours'").out


def test_the_python_that_runs_these_tests_works(shell):
    assert shell("python -m pytest --version").out.startswith("pytest ")


def test_a_home_reached_through_a_link_works(home, checkout, work, env, tmp_path):
    (tmp_path / "link").symlink_to(home.path)
    home.write({".pyenv/version": "3.12", ".netrc": DECOY})
    runner = runner_for(checkout.path, env | {"HOME": str(tmp_path / "link")}, "required")
    script = "cat ~/.pyenv/version && touch ~/scratch && test ! -e ~/.netrc"
    done = runner.run(["sh", "-c", script], Access(work), timeout=30)
    assert (done.code, done.out) == (0, "3.12")


def test_a_process_that_left_the_group_still_ends(shell, work):
    hold = "import fcntl, os, time; os.setsid(); f = open('lock', 'w'); fcntl.flock(f, 2); "
    hold += "open('held', 'w'); time.sleep(900)"
    assert shell(f'python -c "{hold}" & until test -e held; do sleep 0.05; done').ok
    with (work / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def test_a_check_that_imitates_bubblewrap_merely_fails(shell):
    assert shell("echo 'bwrap: cannot mount'; exit 1").code == 1


def test_a_sandbox_that_cannot_be_set_up_is_not_a_failed_check(tmp_path, work, env):
    bwrap = tmp_path / "bin" / "bwrap"
    Repo(tmp_path, env).write(
        {"bin/bwrap": "#!/bin/sh\ncase \"$*\" in *--chdir*) echo 'bwrap: cannot mount' >&2; exit 1;; esac\n"}
    )
    runner = runner_for(tmp_path, {"PATH": str(bwrap.parent)}, "required")
    with pytest.raises(MiyabiError, match="could not be set up: cannot mount") as caught:
        runner.run(["true"], Access(work), timeout=30)
    assert caught.value.code is Code.SANDBOX_UNAVAILABLE
