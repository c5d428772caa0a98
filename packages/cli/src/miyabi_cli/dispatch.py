"""From an argv to an exit code. Every outcome, usage errors and our own bugs included, leaves through here."""

from collections.abc import Sequence
from contextlib import suppress

from miyabi_cli.flags import ShowText, salvage
from miyabi_cli.host import Host
from miyabi_cli.tree import root

COMPLETE_VARIABLE = "_MIYABI_COMPLETE"


def dispatch(argv: Sequence[str], host: Host) -> int:
    try:
        return _run(argv, host)
    except ShowText as text:
        with suppress(BrokenPipeError):
            host.stdout.write(f"{text}\n")
        return 0
    except BaseException as error:
        # Imported late, like every module that needs pydantic: --help and --version must not pay for it.
        from miyabi_cli.failures import report

        return report(error, host, salvage(argv))


def _run(argv: Sequence[str], host: Host) -> int:
    if instruction := host.env.get(COMPLETE_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(root(), {}, "miyabi", COMPLETE_VARIABLE, instruction)
    if not argv and host.stdout.isatty():
        argv = ["--help"]
    with root().make_context("miyabi", list(argv), obj=host) as context:
        code: int = context.command.invoke(context)
    return code
