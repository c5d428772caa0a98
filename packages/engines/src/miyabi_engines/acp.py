"""The `acp` engine: Gemini CLI, or any other agent that speaks the Agent Client Protocol."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from miyabi_contract import Code, decoded
from miyabi_engines.driver import Call
from miyabi_engines.failures import failure, over_budget, over_limit, timed_out, with_refusal
from miyabi_engines.gemini_usage import ChatLogs
from miyabi_engines.instructions import with_instructions
from miyabi_engines.lending import lent
from miyabi_engines.logins import CLAUDE, CODEX, GEMINI, Login
from miyabi_engines.programs import prepared
from miyabi_engines.seam import EngineError, Reply
from miyabi_engines.settings import EngineSettings

_LOGINS = {"gemini": GEMINI, "claude": CLAUDE, "codex": CODEX}
_LAUNCHERS = ("npx", "bunx", "pnpx", "node")
_STDERR_BYTES = 1_000_000


def login_of(argv: Sequence[str]) -> Login | None:
    """Gemini CLI, or an adapter such as `claude-agent-acp`, run directly or through `npx`."""
    names = [Path(word).name for word in argv if not word.startswith("-")]
    program = names[1] if names[0] in _LAUNCHERS and names[1:] else names[0]
    return next((login for name, login in _LOGINS.items() if program.startswith(name)), None)


def login_for(settings: EngineSettings) -> Login | None:
    """Of any engine whose name and command are known."""
    return login_of(settings.command) if settings.name == "acp" else _LOGINS.get(str(settings.name))


def run(call: Call) -> Reply:
    # The SDK and asyncio take longer to import than most commands take to run.
    from miyabi_engines.acp_session import converse

    settings = call.settings
    login = login_of(settings.command)
    # Gemini takes its model as a flag; the others offer it as an option of the session.
    flag = ["--model", settings.model] if settings.model and login is GEMINI else []
    with (
        lent(login, call.runner, settings) as needs,
        prepared(call, [*settings.command, *flag, *settings.args], needs) as (argv, access),
        tempfile.TemporaryFile() as stderr,
    ):
        pass_env = [*needs.pass_env, *settings.env]
        # Nobody is there to finish a login in a browser.
        set_env = {**needs.set_env, "NO_BROWSER": "true"}
        count = ChatLogs(GEMINI.home(set_env), call.meter).count if login is GEMINI else lambda: None
        with call.runner.spawn(argv, access, stderr=stderr, pass_env=pass_env, set_env=set_env) as (
            pipes,
            watch,
        ):
            prompt = with_instructions(call, call.prompt_with_schema)
            outcome = converse(call, pipes, prompt, None if flag else settings.model, count)
        stderr.seek(max(0, stderr.seek(0, 2) - _STDERR_BYTES))
        complaints = stderr.read()
        said = decoded(complaints)
        if call.record:
            call.record(complaints)
        call.runner.cancel.check()
        if outcome.code is Code.ENGINE_FAILED and not watch.exceeded:
            call.runner.check_started(argv, access, complaints)
            watch.machine.check(f"{outcome.error}\n{said}", failed=True)
    reply = call.meter.reading(outcome.text, outcome.transcript + said)
    if outcome.code is None:
        return reply
    if watch.exceeded:
        raise over_limit(call, watch.exceeded, reply)
    if outcome.code is Code.ENGINE_TIMEOUT:
        raise with_refusal(call, timed_out(call, reply), watch.refused(said))
    if outcome.code is Code.BUDGET_EXCEEDED:
        raise over_budget(call, reply)
    if outcome.code is not Code.ENGINE_FAILED:
        raise EngineError(outcome.code, outcome.error, reply)
    said = (
        outcome.error or said.strip() or "it closed the connection; does it speak the Agent Client Protocol?"
    )
    raise failure(
        call,
        said,
        reply,
        login=login.fix if login else None,
        status=outcome.status,
        untouched=outcome.untouched,
        refused=watch.refused(said),
    )
