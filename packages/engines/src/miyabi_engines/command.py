"""The `command` engine: any program that edits the folder it is run in."""

from miyabi_contract import Code, MiyabiError
from miyabi_contract.text import without_colour
from miyabi_engines.driver import Call
from miyabi_engines.failures import check_ending, last_words, with_refusal
from miyabi_engines.programs import Needs, execute
from miyabi_engines.seam import EngineError, Reply


def run(call: Call) -> Reply:
    settings, task = call.settings, call.task
    key, argv = ("command", settings.command) if call.schema is None else ("ask", settings.ask)
    if not argv:
        raise MiyabiError(
            Code.INVALID_CONFIG, f"The command engine needs `engine.{key}`", param=f"engine.{key}"
        )
    env = {"MIYABI_ISSUE": str(task.issue), "MIYABI_ROLE": task.role, "MIYABI_ATTEMPT": str(task.attempt)}
    env["MIYABI_CANDIDATE"] = str(task.candidate)
    if task.images:
        env["MIYABI_IMAGES"] = "\n".join(map(str, task.images))
    if settings.model:
        env["MIYABI_MODEL"] = settings.model
    done = execute(call, [*argv, *settings.args], call.prompt_with_schema, Needs(set_env=env))
    out, err = without_colour(done.out), without_colour(done.err)
    reply = call.meter.reading(out, out + err)
    check_ending(call, done, reply)
    if done.code:
        said = last_words(call, err.strip() or out)
        error = EngineError(Code.ENGINE_FAILED, f"`{argv[0]}` exited with code {done.code}: {said}", reply)
        raise with_refusal(call, error, done.refused)
    return reply
