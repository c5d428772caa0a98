"""The flags that every command accepts, before or after its name."""

from collections.abc import Sequence
from typing import Any

import click

_META = "miyabi.flags"


class ShowText(Exception):  # noqa: N818 - a request, not an error
    """Raised by --help and --version, so that `dispatch` writes the text to the host's stream."""


class GlobalOption(click.Option):
    """Kept out of the command's arguments, and collected from every level of the command line."""

    def __init__(self, *names: str, **attributes: Any) -> None:
        super().__init__(names, expose_value=False, callback=_collect, **attributes)


def _collect(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value:
        given(context)[option.name or ""] = value


def given(context: click.Context) -> dict[str, Any]:
    flags: dict[str, Any] = context.meta.setdefault(_META, {})
    return flags


def _show_help(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        raise ShowText(context.get_help())


def global_options() -> list[click.Parameter]:
    return [
        GlobalOption("--json", is_flag=True, help="Same as --format json."),
        GlobalOption(
            "--format",
            type=click.Choice(["json", "ndjson", "table", "pretty"]),
            help="Default: pretty on a terminal, json elsewhere.",
        ),
        GlobalOption("--envelope", type=click.Choice(["success", "ok"]), help="The shape of JSON output."),
        GlobalOption("--yes", "-y", is_flag=True, help="Answer yes to every question."),
        GlobalOption("--verbose", "-v", is_flag=True, help="Report progress on stderr."),
        GlobalOption("--debug", is_flag=True, help="Also report requests and tracebacks."),
        GlobalOption("--repo", metavar="OWNER/NAME", help="The repository, if not the git remote's."),
        GlobalOption("--cwd", "-C", metavar="DIR", help="Run as if started in DIR."),
        click.Option(
            ["--help", "-h"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_help,
            help="Show this help.",
        ),
    ]


def salvage(argv: Sequence[str]) -> dict[str, Any]:
    """The global flags of a command line that does not parse, so that its error comes in the format asked for."""
    lenient = click.Command(None, params=global_options(), add_help_option=False)
    return given(lenient.make_context(None, list(argv), resilient_parsing=True, ignore_unknown_options=True))
