import click

from miyabi_cli.command import Done, command
from miyabi_cli.pack import files
from miyabi_cli.pack.contents import plan_pack
from miyabi_cli.pack.writing import FileReport, approve, client_option, listing, prepare_pack, reports
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable, plain


class Pack(Plannable):
    root: str
    files: tuple[FileReport, ...]


@command(
    "agent-pack",
    result=Pack,
    writes=lambda arguments: not arguments.get("check"),
    pretty=lambda pack: listing(pack.files),
)
@click.option("--dir", "folder", metavar="DIR", help="Where to put it. Default: the repository's root.")
@client_option
@click.option(
    "--hooks", is_flag=True, help="Also have `prove` judge each agent's change before the agent stops."
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the pack is missing or out of date.")
def main(session: Session, folder: str | None, clients: tuple[str, ...], hooks: bool, check: bool) -> Done:
    """In files that are yours, only Miyabi's marked block and its own entries change."""
    if folder is None:
        root = session.found_checkout.root if session.found_checkout else session.cwd
    elif not (root := (session.cwd / folder).resolve()).is_dir():
        raise MiyabiError(Code.FILE_NOT_FOUND, f"{root} is not a directory", param="--dir")
    changes = (
        plan_pack(root, clients, hooks=hooks) if check else prepare_pack(session, root, clients, hooks=hooks)
    )
    stale = [change.path for change in changes if change.action != "unchanged"]
    if check and stale:
        message = f"The agent pack is out of date: {', '.join(stale)}"
        raise MiyabiError(Code.PACK_OUTDATED, message, details={"files": plain(reports(changes))})
    approve(session, root, changes)
    files.apply(changes, session.writes)
    message = f"Agent pack written: {len(stale)} changed" if stale else "The agent pack is up to date"
    return Done(Pack(root=str(root), files=reports(changes)), message)
