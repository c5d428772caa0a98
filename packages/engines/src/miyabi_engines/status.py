"""What `doctor` can learn of an engine without spending anything."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from miyabi_engines.acp import login_for
from miyabi_engines.choice import resolve
from miyabi_engines.driver import Call
from miyabi_engines.lending import lent
from miyabi_engines.logins import CLAUDE, CODEX, GEMINI, gemini_method, with_stored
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
    login = login_for(settings)
    runner = with_stored(login, runner)
    if login is None or (name == "acp" and login is not GEMINI):
        # An unknown program might take --version as an order to start work.
        return EngineStatus(name, argv[0])
    with tempfile.TemporaryDirectory(prefix="miyabi-probe-") as empty, lent(login, runner, settings) as needs:
        call = Call(settings, runner, root, Task("triage", "", 0), Path(empty), None)

        def tell(*words: str) -> Completed:
            return execute(call, [*argv, *words], "", needs)

        version = re.search(r"(?<!\d)\d++\.\d+[\w.+-]*", tell("--version").out)
        logged_in: bool | None = True
        if login is CLAUDE:
            logged_in = tell("auth", "status").ok
        elif not login.provider_for(runner.env, settings).keys:
            logged_in = tell("login", "status").ok if login is CODEX else _gemini_signed_in(runner)
            # A provider of its own may need no login.
            if not logged_in and any(line.startswith("model_providers") for line in needs.settings):
                logged_in = None
    if logged_in is False and settings.env:
        # One of those variables may be another provider's key.
        logged_in = None
    return EngineStatus(name, argv[0], version and version[0], logged_in, None if logged_in else login.fix)


def _gemini_signed_in(runner: Runner) -> bool | None:
    """It has no command that tells, and may keep a login in the system's key chain."""
    env, folder = runner.env, GEMINI.home(runner.env)
    method = gemini_method(folder, env)
    if method != "oauth-personal":
        return None if method else False
    if not (env.get("GOOGLE_CLOUD_PROJECT") or env.get("GOOGLE_CLOUD_PROJECT_ID")):
        return False
    return (folder / GEMINI.tokens).exists() or None
