import click

from miyabi_agents.records.account import FileStat
from miyabi_agents.steps.commits import files_of
from miyabi_agents.views.changes import span_of
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Model, decoded

_LONGEST = 2_000_000


class PullDiff(Model):
    """`diff` is a unified diff from `base` to `head`. It is `truncated` after 2,000,000 characters."""

    number: int
    base: str
    head: str
    files: tuple[FileStat, ...]
    diff: str
    truncated: bool


def _pretty(shown: PullDiff) -> str:
    return (
        shown.diff or "It changes nothing."
    ) + f"\n(Cut off. See `git diff {shown.base} {shown.head}`.)" * shown.truncated


@command("pr diff", result=PullDiff, pretty=_pretty)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    base, head = span_of(session.project, session.forge.pull_request(number))
    git = session.project.mirror.git.sealed()
    diff = decoded(git.raw("diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", base, head))
    shown = PullDiff(
        number=number,
        base=base,
        head=head,
        files=files_of(git, base, head),
        diff=diff[:_LONGEST],
        truncated=len(diff) > _LONGEST,
    )
    return Done(shown, f"The diff of pull request #{number}")
