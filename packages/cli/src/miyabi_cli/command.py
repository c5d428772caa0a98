"""What a command declares: its result, and whether given arguments write.

Schemas, `--dry-run` and the MCP guard all derive from that.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import click

from miyabi_cli.flags import given, global_options
from miyabi_cli.options import resolve_options
from miyabi_cli.session import Session
from miyabi_cli.tree import SUMMARIES, Sectioned
from miyabi_contract import Code, MiyabiError, Plannable, Planned, Writes, outline, plain, printable, table

Arguments = Mapping[str, Any]
NUMBER = click.IntRange(1, 2**31 - 1)


@dataclass(frozen=True)
class Done:
    """A command's result. `data` is a model or, for a list, an iterable of models that may be lazy.

    `records` are the lines of `ndjson`, for a result that is a list inside an object.
    """

    data: Any
    message: str
    records: Sequence[Any] | None = None


class Command(Sectioned):
    def __init__(
        self,
        name: str,
        *,
        path: str,
        result: Any,
        writes: bool | Callable[[Arguments], bool],
        pretty: Callable[[Any], str] | None,
        params: list[click.Parameter],
        **attributes: Any,
    ) -> None:
        if writes:
            params.append(
                click.Option(["--dry-run"], is_flag=True, help="Write nothing; list what would be written.")
            )
        super().__init__(name, params=[*params, *global_options()], add_help_option=False, **attributes)
        self.path = path
        self.result = result
        self.can_write = bool(writes)
        self._writes = writes
        self._pretty = pretty

    def writes(self, arguments: Arguments) -> bool:
        """Whether a call with these arguments, named as the function takes them, may write."""
        wanted = self._writes(arguments) if callable(self._writes) else self._writes
        return wanted and not arguments.get("dry_run")

    def invoke(self, ctx: click.Context) -> int:
        assert self.callback is not None
        arguments = dict(ctx.params)
        writes = Writes(dry_run=arguments.pop("dry_run", False))
        with Session(ctx.obj, resolve_options(given(ctx), ctx.obj), writes) as session:
            try:
                done: Done | None = self.callback(session, **arguments)
            except BrokenPipeError as error:
                if not self.can_write:
                    raise
                # A closed pipe is otherwise a success, which work that it cut short is not.
                raise MiyabiError(Code.INTERRUPTED, "A pipe was closed before the work had ended") from error
            except MiyabiError as error:
                number = arguments.get("number") or arguments.get("issue") or arguments.get("pr")
                if number and error.code in (Code.ISSUE_NOT_FOUND, Code.PULL_REQUEST_NOT_FOUND):
                    from miyabi_cli.numbers import recognise

                    recognise(session.forge, number, error)
                raise
            if done is not None:  # None: the command owned the streams, as `mcp` does.
                self._show(done, session)
        return 0

    def _show(self, done: Done, session: Session) -> None:
        data, message, output = done.data, done.message, session.options.output
        if session.writes.dry_run and isinstance(data, Plannable):
            data = data.but(dry_run=True, planned=tuple(session.writes.planned))
            message = f"Dry run: nothing was written; {len(session.writes.planned)} planned"
        session.progress.clear()
        if output.format == "ndjson" and done.records is not None:
            output.records(done.records)
        elif output.format != "pretty":
            output.result(data, message, session.host.clock.now(), session.notice())
        elif session.writes.dry_run:
            output.stdout.write(_rehearsal(session.writes.planned) + "\n")
        elif self._pretty:
            output.stdout.write(printable(self._pretty(data)).rstrip("\n") + "\n")
        else:
            output.stdout.write(f"{outline(plain(data)) or printable(message)}\n")


def _rehearsal(planned: list[Planned]) -> str:
    """A line for each write. Bodies are long, so a person gets only the title, name or labels."""
    rows = []
    for write in planned:
        body = write.body if isinstance(write.body, dict) else {}
        about = (
            write.summary
            or body.get("title")
            or body.get("name")
            or ", ".join(map(str, body.get("labels", [])))
        )
        rows.append({"would": write.kind, "what": " ".join(filter(None, [write.method, write.path, about]))})
    if not rows:
        return "Dry run: there is nothing to write."
    return f"{table(rows)}\n\nDry run: nothing was written. Add --json for the details."


def command(
    path: str,
    *,
    result: Any,
    writes: bool | Callable[[Arguments], bool] = False,
    pretty: Callable[[Any], str] | None = None,
) -> Callable[[Callable[..., Done | None]], Command]:
    """Declare the command at `path`. Its function takes the `Session`, then its own arguments.

    `result` is a model or a `list` of one, and a `Plannable` if the command can write. `pretty` turns the
    result into plain text for a person. The function's docstring follows the summary in --help.
    """

    def declare(function: Callable[..., Done | None]) -> Command:
        text = f"{SUMMARIES[path]}\n\n{inspect.getdoc(function) or ''}".strip()
        attributes = {"path": path, "result": result, "writes": writes, "pretty": pretty, "help": text}
        return click.command(path.split()[-1], cls=Command, short_help=SUMMARIES[path], **attributes)(
            function
        )

    return declare
