"""Real git repositories, and an environment that picks up no engine, token or setting of the machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# Everything else on the machine's PATH stays out of reach, `claude` and `gh` above all.
_PROGRAMS = """
    git sh bash env cat cp mv rm mkdir ln ls touch chmod sleep sed grep tr head tail wc true false test echo
    printf dirname basename uname sort kill id date make node npm npx bwrap socat rg which ssh-keygen git-lfs
"""


def program_folder(folder):
    folder.mkdir(exist_ok=True)
    for name in _PROGRAMS.split():
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return folder


def clean_env(home, programs):
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Maintainer\nemail = maintainer@example.invalid\n[gc]\nauto = 0\n"
    )
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(programs)]),
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / "cache"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **{name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")},
    }


class Repo:
    def __init__(self, path, env):
        self.path, self.env = Path(path), env

    @classmethod
    def create(cls, path, env, files=None, branch="main"):
        """With `files` None, the repository has no commit."""
        path.mkdir(parents=True)
        repo = cls(path, env)
        repo.git("init", "--quiet", "--template=", f"--initial-branch={branch}")
        if files is not None:
            repo.commit(files, "Start")
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """A value of None deletes the file; text that starts with `#!` is made executable."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            data = content if isinstance(content, bytes) else content.encode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


def without_sandbox(env, folder):
    """`env` as on a machine that has no sandbox. The other programs are linked into `folder`."""
    (program_folder(folder) / "bwrap").unlink(missing_ok=True)
    return env | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), str(folder)])}
