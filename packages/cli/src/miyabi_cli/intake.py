"""What `todos` and `discover` share: the flags of --create-issues, and its report."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from miyabi_cli.command import NUMBER, Arguments
from miyabi_cli.session import Session
from miyabi_contract import Code, Event, MiyabiError, Model, Plannable, omitted, one_line

if TYPE_CHECKING:
    from miyabi_agents.intake.findings import Intake

Function = TypeVar("Function", bound=Callable[..., Any])


class NewIssue(Model):
    number: int
    url: str
    title: str


class Filings(Plannable):
    """Present with --create-issues. `withheld` items concern a secret, and the repository is public."""

    created: tuple[NewIssue, ...] | None = omitted()
    existing: int | None = omitted()
    remaining: int | None = omitted()
    withheld: int | None = omitted()


def intake_options(function: Function) -> Function:
    limit = click.option("--limit", type=NUMBER, metavar="N", help="Create at most N issues (default 20).")
    create = click.option("--create-issues", is_flag=True, help="File each item that has no issue yet.")
    return create(limit(function))


def creates_issues(arguments: Arguments) -> bool:
    return bool(arguments.get("create_issues"))


def require(flag: str, *, given: bool, by: dict[str, object]) -> None:
    """Refuse a flag that would do nothing without `flag`."""
    for name, value in by.items():
        if value and not given:
            raise MiyabiError(Code.MISSING_REQUIRED_FLAG, f"{name} needs {flag}", param=flag)


def reported(session: Session, intake: "Intake") -> dict[str, Any]:
    """The fields of `Filings`."""
    if intake.withheld:
        message = f"{intake.withheld} not filed, since they concern a secret and the repository is public"
        session.emit(Event(event="withheld", level="warning", message=message))
    created = [NewIssue(number=one.number, url=one.url, title=one.title) for one in intake.created]
    return {**dict(intake), "created": tuple(created)}


def filing_lines(result: Filings) -> list[str]:
    if result.created is None:
        return []
    counts = f"{len(result.created)} created, {result.existing} already filed"
    if result.withheld:
        counts += f", {result.withheld} withheld"
    if result.remaining:
        counts += f", {result.remaining} remaining: run the command again, or raise --limit"
    return ["", *(f"#{one.number} {one_line(one.title)}" for one in result.created), f"Issues: {counts}."]
