"""Copy hooks into a run's folder, the only place besides the checkout that the sandbox shows."""

import shutil
from collections.abc import Mapping
from pathlib import Path

_SOURCES = Path(__file__).parents[1]


def copy_hooks(name: str, folder: Path) -> Path:
    shutil.copytree(_SOURCES / name / "hooks", folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder / name


def add_shim(program: str, ecosystem: str, folder: Path, env: Mapping[str, str]) -> None:
    """Stand in front of `program` on PATH. One that is not installed must go on looking so."""
    if shutil.which(program, path=env.get("PATH", "")):
        shim = folder / "bin" / program
        shim.write_bytes(
            b"".join((_SOURCES / name / "shim.sh").read_bytes() for name in ("results", ecosystem))
        )
        shim.chmod(0o755)


def in_front(value: str, env: Mapping[str, str], name: str, separator: str) -> dict[str, str]:
    return {name: separator.join(filter(None, (value, env.get(name))))}
