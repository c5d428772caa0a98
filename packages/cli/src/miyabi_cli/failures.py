"""Turn any exception into the contract's error, write it, and give the exit code."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from miyabi_agents.views.failures import explained
from miyabi_cli.host import Host
from miyabi_cli.options import resolve_options
from miyabi_cli.progress import WARNING
from miyabi_contract import Code, MiyabiError, exit_code, printable


def report(error: BaseException, host: Host, flags: Mapping[str, Any]) -> int:
    if isinstance(error, BrokenPipeError):
        return 0  # The reader has all it wanted, as with `| head`.
    options = resolve_options(flags, host)
    failure = explain(error)
    notes = getattr(error, "__notes__", ())
    if warnings := [note.removeprefix(WARNING) for note in notes if note.startswith(WARNING)]:
        failure.details["warnings"] = warnings
    with suppress(BrokenPipeError):
        if options.debug:
            host.stderr.write(printable("".join(traceback.format_exception(error))))
        options.output.failure(failure, host.clock.now())
    return exit_code(failure, options.output.envelope)


def explain(error: BaseException) -> MiyabiError:
    if isinstance(error, click.UsageError):
        return _usage(error)
    return explained(KeyboardInterrupt() if isinstance(error, click.Abort) else error)


def _usage(error: click.UsageError) -> MiyabiError:
    param: str | None = None
    match error:
        case click.NoSuchOption():
            code, param = Code.UNKNOWN_FLAG, error.option_name
        case click.BadOptionUsage():
            code, param = Code.INVALID_FLAG_VALUE, error.option_name
        case click.BadParameter(param=click.Option() as option):
            missing = isinstance(error, click.MissingParameter)
            code, param = Code.MISSING_REQUIRED_FLAG if missing else Code.INVALID_FLAG_VALUE, option.opts[0]
        case click.BadParameter(param=click.Argument() as argument):
            code, param = Code.INVALID_ARGUMENT, argument.human_readable_name
        case _ if error.ctx and isinstance(error.ctx.command, click.Group):
            code, param = Code.UNKNOWN_COMMAND, getattr(error, "command_name", None)
        case _:
            code = Code.INVALID_ARGUMENT
    usage = f"{error.ctx.command_path if error.ctx else 'miyabi'} --help"
    return MiyabiError(code, error.format_message(), param=param, suggestion=f"Run `{usage}` for the usage.")
