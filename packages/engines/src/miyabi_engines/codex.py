"""The `codex` engine: `codex exec`."""

import json
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path

from miyabi_contract import Code
from miyabi_engines.driver import Call
from miyabi_engines.events import events, last
from miyabi_engines.failures import check_ending, failure, last_words
from miyabi_engines.images import read_images
from miyabi_engines.instructions import with_instructions
from miyabi_engines.lending import lent
from miyabi_engines.logins import CODEX
from miyabi_engines.programs import execute
from miyabi_engines.seam import EngineError, Reply
from miyabi_engines.strict import strict
from miyabi_workspace import Finished

# Ignoring the user's configuration also drops the trust without which a repository's servers do not start.
_ALWAYS = ["exec", "--json", "--ignore-user-config", "--ignore-rules", "--ephemeral", "--skip-git-repo-check"]
_SETTINGS = (
    'approval_policy="never"',
    "features.unbounded_connection_retries=false",
    # Keeps the API key from the model's shell commands.
    "shell_environment_policy.ignore_default_excludes=false",
    "sandbox_workspace_write.network_access=true",
    # A login shell resets PATH, and the profile that would put the toolchains back is hidden.
    "allow_login_shell=false",
    # The instructions are in the prompt.
    "project_doc_max_bytes=0",
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
)


def run(call: Call) -> Reply:
    with (
        lent(CODEX, call.runner, call.settings) as needs,
        tempfile.TemporaryDirectory(prefix="miyabi-schema-") as scratch,
    ):
        argv, prompt = (
            [*_argv(call), *(f"--config={line}" for line in needs.settings)],
            call.prompt_with_schema,
        )
        if call.schema is not None and (schema := strict(call.schema)):
            (file := Path(scratch, "schema.json")).write_text(json.dumps(schema))
            argv += ["--output-schema", str(file)]
        for number, image in enumerate(read_images(call.task.images)):
            # A copy, because it splits this argument at commas and goes by the name's ending.
            (file := Path(scratch, f"image-{number}.{image.format}")).write_bytes(image.content)
            argv += ["--image", str(file)]
        return _read(call, execute(call, [*argv, "--", "-"], with_instructions(call, prompt), needs))


def _argv(call: Call) -> list[str]:
    settings, overrides = call.settings, list(_SETTINGS)
    if call.runner.confined:
        # Its own sandbox cannot always nest in ours, and then it edits nothing and reports success.
        mode = "danger-full-access"
    else:
        mode = "workspace-write" if call.schema is None else "read-only"
        with suppress(OSError, ValueError, KeyError):
            theirs = tomllib.loads((CODEX.home(call.runner.env) / "config.toml").read_text(encoding="utf-8"))
            overrides.append(f"cli_auth_credentials_store={json.dumps(theirs['cli_auth_credentials_store'])}")
    # As a setting, so that a --sandbox flag in `engine.args` overrides it.
    overrides.append(f'sandbox_mode="{mode}"')
    model = [f"--model={settings.model}"] if settings.model else []
    return [*settings.command, *_ALWAYS, *(f"--config={one}" for one in overrides), *model, *settings.args]


def _read(call: Call, done: Finished) -> Reply:
    stream = events(done.stdout)
    items = [event["item"] for event in stream if event.get("type") == "item.completed"]
    completed = last(stream, "turn.completed")
    usage = completed.get("usage") or {}
    reply = Reply(
        last(items, "agent_message").get("text", ""),
        done.out + done.err,
        None,
        usage.get("input_tokens", 0),
        usage.get("output_tokens", 0),
    )
    check_ending(call, done, reply)
    if not (done.ok and completed):
        # `error` events also carry notices of retries, so they count only once the turn has failed.
        error = last(stream, "turn.failed").get("error") or last(stream, "error")
        untouched = all(item.get("type") == "error" for item in items)
        raise failure(
            call,
            error.get("message") or done.err or done.out,
            reply,
            login=CODEX.fix,
            untouched=untouched,
            refused=done.refused,
        )
    outputs = [item.get("aggregated_output", "") for item in items if item.get("type") == "command_execution"]
    if not call.runner.confined and outputs and all(output.startswith("bwrap: ") for output in outputs):
        raise EngineError(
            Code.SANDBOX_UNAVAILABLE,
            f"Codex's own sandbox does not work here: {last_words(call, outputs[0])}",
            reply,
            suggestion='In a disposable container, set engine.args = ["--sandbox", "danger-full-access"].',
        )
    return reply
