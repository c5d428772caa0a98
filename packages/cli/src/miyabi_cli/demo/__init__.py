"""A sample project and backlog, to run the real pipeline on."""

import shlex
import sys
from itertools import count
from pathlib import Path

import tomlkit

from miyabi_agents.config import FORMAT
from miyabi_contract import Code, MiyabiError, Planned, Writes
from miyabi_contract.settings import FILE_NAME
from miyabi_process import Git

_SAMPLE = Path(__file__).with_name("sample")
BACKLOG = (
    (
        "Pickup orders are charged for shipping",
        "Choosing `Pickup` should be free, but `shop/shipping.py` charges 495. `test_pickup_is_free` fails.",
        "type:bug",
    ),
    (
        "Give 10% off orders of 100.00 or more",
        "`order_total` in `shop/totals.py` should take 10% off, rounded down to a cent, from 10000 cents up.",
        "type:feature",
    ),
)


def choose_folder(cwd: Path, asked: str | None) -> Path:
    if asked is None:
        names = ("miyabi-demo" + f"-{number}" * (number > 1) for number in count(1))
        return next(cwd / name for name in names if not (cwd / name).exists())
    folder = (cwd / asked).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MiyabiError(Code.DIRECTORY_EXISTS, f"{folder} exists and is not empty", param="--dir")
    return folder


def create_sample(git: Git, folder: Path, engine: str, writes: Writes) -> None:
    """A repository of one commit at `folder`."""
    files = {
        path.relative_to(_SAMPLE): path.read_bytes()
        for path in sorted(_SAMPLE.rglob("*"))
        if path.suffix in (".py", ".md")
    }
    files |= {Path(FILE_NAME): _configuration(engine).encode(), Path(".gitignore"): b"__pycache__/\n"}
    for name, content in files.items():
        if writes.allow(Planned(kind="file", path=str(folder / name))):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    if not writes.dry_run:
        git = git.at(folder).sealed().with_settings({"user.name": "Miyabi", "user.email": "miyabi@localhost"})
        git("init", "--quiet", "--initial-branch=main")
        git("add", "--all")
        git("commit", "--quiet", "--message=Start the shop")


def _configuration(engine: str) -> str:
    codemod = {"command": [sys.executable, "codemod.py"]} if engine == "command" else {}
    return tomlkit.dumps(
        {
            "format": FORMAT,
            "forge": "local",
            "engine": {"name": engine, **codemod},
            "checks": {"test": f"{shlex.quote(sys.executable)} -m unittest"},
        }
    )
