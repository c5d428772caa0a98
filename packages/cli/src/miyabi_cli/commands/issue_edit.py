import click

from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.posting import labels_of, title_of
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable


class Edited(Plannable):
    number: int
    title: str
    labels: tuple[str, ...]
    url: str


@command("issue edit", result=Edited, writes=True, pretty=lambda done: f"Edited #{done.number}: {done.url}")
@click.argument("number", type=NUMBER)
@click.option("--title", help="One line.")
@click.option("--body", help="Markdown, in place of the whole body.")
@click.option("--add-label", "added", multiple=True, metavar="NAME", help="Repeat for more.")
@click.option("--remove-label", "removed", multiple=True, metavar="NAME", help="Repeat for more.")
def main(
    session: Session,
    number: int,
    title: str | None,
    body: str | None,
    added: tuple[str, ...],
    removed: tuple[str, ...],
) -> Done:
    """What is not named stays as it is."""
    add, remove = labels_of(added), labels_of(removed)
    title = None if title is None else title_of(title)
    if title is None and body is None and not (add or remove):
        message = "There is nothing to change: give --title, --body, --add-label or --remove-label"
        raise MiyabiError(Code.MISSING_REQUIRED_FLAG, message, param="--title")
    if both := sorted(set(add) & set(remove)):
        raise MiyabiError(
            Code.INVALID_FLAG_VALUE, f"{both[0]} is both added and removed", param="--add-label"
        )
    forge = session.forge
    forge.issue(number)
    if title is not None or body is not None:
        forge.edit_issue(number, title=title, body=body)
    if add:
        forge.add_labels(number, add)
    for label in remove:
        forge.remove_label(number, label)
    issue = forge.issue(number)
    return Done(
        Edited(number=number, title=issue.title, labels=issue.labels, url=issue.url),
        f"Edited issue #{number}",
    )
