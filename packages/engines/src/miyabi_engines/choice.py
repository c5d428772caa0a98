"""From `[engine]` and what is installed to an engine."""

from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_engines import acp, claude, codex, command
from miyabi_engines.driver import Driver
from miyabi_engines.logins import with_stored
from miyabi_engines.programs import locate
from miyabi_engines.seam import REVIEWING, Engine, Role
from miyabi_engines.settings import EngineConfig, EngineSettings
from miyabi_workspace import Runner

_GEMINI = ["gemini", "--acp"]
_USUAL = {"claude": ["claude"], "codex": ["codex"], "acp": _GEMINI}
_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "gemini": "@google/gemini-cli"}
_RUN = {"claude": claude.run, "codex": codex.run, "acp": acp.run, "command": command.run}


def settings_for(config: EngineConfig, role: Role, candidate: int = 1) -> EngineSettings:
    """`[engine]`, with `[engine.review]` laid over it for the reviewer.

    `[engine]` and each `[[engine.also]]` take turns at the candidates, which count from 1.
    """
    values = config.model_dump(include=set(EngineSettings.model_fields), exclude_unset=True)
    name = config.name or ("command" if config.command else None)
    if role in REVIEWING and (over := config.review):
        same = (over.name or ("command" if over.ask else name)) == name
    elif role == "code" and (over := [None, *config.also][(candidate - 1) % (1 + len(config.also))]):
        same = (over.name or name) == name and over.command in ([], config.command)
    else:
        return EngineSettings.model_validate(values)
    # Arguments, a model's name and keys mean nothing to another engine.
    inherited = values if same else {"timeout": config.timeout}
    return EngineSettings.model_validate(inherited | over.model_dump(exclude_unset=True))


def open_engine(settings: EngineSettings, runner: Runner, root: Path) -> Engine:
    """`root` is the operator's checkout. Starts no program."""
    settings = resolve(settings, runner, root)
    assert settings.name is not None
    return Driver(
        settings.name, settings, with_stored(acp.login_for(settings), runner), root, _RUN[settings.name]
    )


def resolve(settings: EngineSettings, runner: Runner, root: Path) -> EngineSettings:
    """The settings with `name` and `command` filled in, or `ENGINE_NOT_FOUND`."""
    name = settings.name or ("command" if settings.command or settings.ask else _installed(runner, root))
    argv = settings.command or _USUAL.get(name, [])
    if not argv and not settings.ask:
        raise MiyabiError(
            Code.INVALID_CONFIG,
            f"{FILE_NAME}: the `command` engine needs `engine.command`",
            suggestion='Name the program under [engine], for instance command = ["./fix.sh"].',
            param="engine.command",
        )
    for program in argv[:1] + (settings.ask[:1] if name == "command" else []):
        if locate(program, runner, root) is None:
            raise _not_found(name, program, root)
    return settings.model_copy(update={"name": name, "command": argv})


def _installed(runner: Runner, root: Path) -> str:
    for name, argv in _USUAL.items():
        if locate(argv[0], runner, root):
            return name
    raise MiyabiError(
        Code.ENGINE_NOT_FOUND,
        "No coding agent was found: none of claude, codex and gemini is on PATH",
        suggestion=f"Install one (npm install -g {_PACKAGES['claude']}), or name any program under [engine] "
        f"in {FILE_NAME}. `miyabi demo` needs neither.",
    )


def _not_found(name: str, program: str, root: Path) -> MiyabiError:
    cause, fix = "is not on PATH", f"Install it, or correct [engine] in {FILE_NAME}."
    if program in _PACKAGES:
        fix = f"Install it with `npm install -g {_PACKAGES[program]}`, or choose another engine."
    elif (root / program).is_file():
        if Path(program).name == program:
            fix = f'Write "./{program}" for a file of the repository.'
        else:
            cause, fix = "is not executable", f"Run `chmod +x {program}`."
    elif " " in program:
        cause, fix = "was not found", 'Give each argument by itself, as in command = ["ruff", "check"].'
    elif Path(program).name != program:
        cause = "does not exist"
    return MiyabiError(
        Code.ENGINE_NOT_FOUND, f"The {name} engine's program `{program}` {cause}", suggestion=fix
    )
