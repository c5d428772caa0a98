from collections import Counter
from itertools import groupby
from pathlib import Path

import click

from miyabi_cli.command import Done, command
from miyabi_cli.intake import Filings, creates_issues, filing_lines, intake_options, reported, require
from miyabi_cli.session import Session
from miyabi_contract import one_line
from miyabi_discover import TodoScan, find_todos


class Todos(Filings, TodoScan):
    pass


def _summary(scan: TodoScan) -> str:
    counts = Counter(todo.type for todo in scan.todos)
    return f"Found {', '.join(f'{n} {marker}' for marker, n in counts.most_common()) or 'no TODO comments'}"


def _pretty(result: Todos) -> str:
    lines = []
    for file, todos in groupby(result.todos, lambda todo: todo.file):
        lines.append(one_line(file))
        for todo in todos:
            owner = f"({todo.owner}) " if todo.owner else ""
            lines.append(f"{todo.line:>7}  {todo.type:<5}  {one_line(owner + todo.description)}".rstrip())
        lines.append("")
    lines += [one_line(f"Skipped {one.file}: {one.reason}") for one in result.skipped]
    return "\n".join([*lines, f"{_summary(result)}.", *filing_lines(result)])


@command("todos", result=Todos, writes=creates_issues, pretty=_pretty)
@click.option(
    "--path", type=click.Path(path_type=Path), help="A folder or file (default: the whole repository)."
)
@click.option("--notes", is_flag=True, help="Find NOTE as well.")
@intake_options
def main(session: Session, path: Path | None, notes: bool, create_issues: bool, limit: int | None) -> Done:
    """Finds TODO, FIXME, HACK and XXX in comments, never in strings, in files that git does not ignore.

    Only --create-issues needs a repository. Its issues are pending and not approved for coding, and a
    comment that has one never gets another, wherever it moves.
    """
    require("--create-issues", given=create_issues, by={"--limit": limit})
    checkout = session.checkout if create_issues else session.found_checkout
    target = session.cwd / path if path else None
    scan = find_todos(session.git.at(checkout.root if checkout else session.cwd), target, notes=notes)
    result = Todos(**dict(scan))
    if create_issues:
        from miyabi_agents.intake.findings import DEFAULT_LIMIT, file_todos

        intake = file_todos(session.project, target, limit or DEFAULT_LIMIT, notes=notes)
        result = result.but(**reported(session, intake))
    return Done(result, _summary(scan), None if create_issues else scan.todos)
