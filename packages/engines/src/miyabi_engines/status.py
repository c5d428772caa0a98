"""What `doctor` can learn of an engine without spending anything."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from miyabi_engines.acp import login_of
from miyabi_engines.choice import resolve
from miyabi_engines.driver import Call
from miyabi_engines.logins import CLAUDE, CODEX, GEMINI, Login, lent
from miyabi_engines.programs import execute
from miyabi_engines.seam import Task
from miyabi_engines.settings import EngineSettings
from miyabi_process import Completed
from miyabi_workspace import Runner

_SECONDS = 30


@dataclass(frozen=True)
class EngineStatus:
    """`version` and `logged_in` are None where they cannot be told. `fix` says how to log in.

    Logged in means that there is a login or a key, not that the provider still accepts it.
    """

    name: str
    program: str
    version: str | None = None
    logged_in: bool | None = None
    fix: str | None = None


def probe(settings: EngineSettings, runner: Runner, root: Path) -> EngineStatus:
    """Looks from inside the sandbox, as a real call would. Raises what `open_engine` raises."""
    settings = resolve(settings, runner, root).model_copy(update={"timeout": _SECONDS})
    name, argv = str(settings.name), settings.command or settings.ask
    login = login_of(argv) if name == "acp" else {"claude": CLAUDE, "codex": CODEX}.get(name)
    if login is None or (name == "acp" and login is not GEMINI):
        # An unknown program might take --version as an order to start work.
        return EngineStatus(name, argv[0])
    with tempfile.TemporaryDirectory(prefix="miyabi-probe-") as empty, lent(login, runner) as needs:
        call = Call(settings, runner, root, Task("triage", "", 0), Path(empty), None)

        def tell(*words: str) -> Completed:
            return execute(call, [*argv, *words], "", needs)

        version = re.search(r"\d+\.\d+[\w.+-]*", tell("--version").out)
        logged_in: bool | None = True
        if login is CLAUDE:
            logged_in = tell("auth", "status").ok
        elif not _has_key(login, runner):
            logged_in = tell("login", "status").ok if login is CODEX else _gemini_signed_in(runner)
    if logged_in is False and settings.env:
        # One of those variables may be another provider's key.
        logged_in = None
    return EngineStatus(name, argv[0], version and version[0], logged_in, None if logged_in else login.fix)


def _has_key(login: Login, runner: Runner) -> bool:
    return any(runner.env.get(name) for name in login.keys if name.endswith("_API_KEY"))


def _gemini_signed_in(runner: Runner) -> bool | None:
    """It has no command that tells, and may keep a login in the system's key chain."""
    folder = GEMINI.home(runner.env)
    with suppress(OSError):
        return True if (folder / GEMINI.tokens).exists() else None if any(folder.iterdir()) else False
    return False
