"""Write the pack, alone or with a project's other set-up files, on a command's behalf."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import click

from miyabi_cli.pack import files
from miyabi_cli.pack.contents import MANIFEST_PATH, plan_pack
from miyabi_cli.pack.files import Action, Change
from miyabi_cli.pack.origin import installed_from, launch_words
from miyabi_cli.pack.servers import CLIENTS
from miyabi_cli.pack.texts import GUIDE_PATH
from miyabi_cli.session import Session
from miyabi_contract import Event, Model

client_option = click.option(
    "--client",
    "clients",
    multiple=True,
    type=click.Choice(list(CLIENTS), case_sensitive=False),
    help="A client to set up besides Claude Code. Repeatable, and remembered.",
)


class FileReport(Model):
    path: str
    action: Action


def reports(changes: Sequence[Change]) -> tuple[FileReport, ...]:
    return tuple(FileReport(path=change.path, action=change.action) for change in changes)


def listing(written: Sequence[FileReport]) -> str:
    return "\n".join(f"{file.action:<10} {file.path}" for file in written)


def prepare_pack(
    session: Session, root: Path, clients: Collection[str], *, hooks: bool = False
) -> list[Change]:
    @cache
    def launcher() -> list[str]:
        words = launch_words(root, session.host.env, installed_from(session.git))
        if Path(words[0]).is_absolute():
            message = (
                f"The MCP entry starts {words[0]}, which only this machine has. Before you commit it, put miyabi "
                'on PATH (`uv tool install` does) and change the command to "miyabi".'
            )
            session.emit(Event(event="pack", level="warning", message=message))
        return words

    return plan_pack(root, clients, launcher, hooks=hooks)


def approve(session: Session, root: Path, changes: Sequence[Change]) -> None:
    """Stop at anything that would fail halfway, and ask before a link leads a write somewhere unexpected."""
    files.check_writable(changes)
    for change in changes:
        if change.action == "unchanged" or change.target == root / change.path:
            continue
        inside = change.target.is_relative_to(root) and ".git" not in change.target.relative_to(root).parts
        if not inside:
            session.confirm(f"{change.path} leads through a link to {change.target}, outside the project.")
        elif change.before and change.path in (GUIDE_PATH, MANIFEST_PATH):
            session.confirm(
                f"{change.path} leads through a link to {change.target}, which would be replaced."
            )
