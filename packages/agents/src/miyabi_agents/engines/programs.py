"""Find an engine's program, which may be a script of the operator's checkout, and run it."""

import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from miyabi_agents.engines.driver import Call
from miyabi_agents.engines.seam import EngineError, Reply
from miyabi_agents.sandbox import Access, Runner
from miyabi_contract import Code
from miyabi_process import Completed, ProgramNotFoundError

_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl|php")


def locate(program: str, runner: Runner, root: Path) -> Path | None:
    name = program if Path(program).name == program else str(root / program)
    found = shutil.which(name, path=runner.env.get("PATH", os.defpath))
    return Path(found) if found else None


@contextmanager
def prepared(call: Call, argv: Sequence[str]) -> Iterator[tuple[list[str], Access]]:
    """`argv` as it is to be run in the workspace, and what it may touch."""
    with tempfile.TemporaryDirectory(prefix="miyabi-engine-") as scratch:
        words = list(argv)
        if Path(words[0]).name != words[0]:
            words[0] = _operators_copy(words[0], call, Path(scratch, "program"))
        if _INTERPRETER.fullmatch(Path(words[0]).name) and words[1:]:
            words[1] = _operators_copy(words[1], call, Path(scratch, "script"))
        # os.path, because an argument may be too long to be a file's name.
        files = tuple(Path(word) for word in words if word.startswith("/") and os.path.isfile(word))  # noqa: PTH113
        try:
            yield words, Access(call.workspace, read_only=call.schema is not None, readable=files)
        except ProgramNotFoundError as error:
            raise EngineError(
                Code.ENGINE_NOT_FOUND, f"The engine cannot start: {error}", Reply(usd=0)
            ) from error


def _operators_copy(word: str, call: Call, scratch: Path) -> str:
    theirs, ours = call.root / word, call.workspace / word
    if Path(word).is_absolute() or not os.path.isfile(theirs):  # noqa: PTH113
        return word
    if "node_modules" in Path(word).parts or (theirs.parent.parent / "pyvenv.cfg").exists():
        return str(theirs)
    if ours.is_file() and ours.stat().st_mode & 0o100 == theirs.stat().st_mode & 0o100:
        if filecmp.cmp(theirs, ours, shallow=False):
            return word
    # Not run where it lies: a script that changes to its own folder would edit the operator's files.
    scratch.mkdir()
    return str(shutil.copy(theirs, scratch))


def execute(
    call: Call,
    argv: Sequence[str],
    prompt: str,
    *,
    set_env: Mapping[str, str],
    pass_env: Sequence[str] = (),
) -> Completed:
    with prepared(call, argv) as (words, access):
        return call.runner.run(
            words,
            replace(access),
            timeout=call.settings.timeout,
            stdin=prompt.encode(errors="replace"),
            pass_env=[*pass_env, *call.settings.env],
            set_env=set_env,
        )
