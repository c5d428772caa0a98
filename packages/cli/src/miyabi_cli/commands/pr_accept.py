import click

from miyabi_agents.runner import accept_pull_request
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Plannable
from miyabi_gate import Expectation, Verdict, summary


class Accepted(Plannable):
    """`accepted` are the edits that now stand accepted. `ready` is whether nothing else holds the change back."""

    number: int
    url: str
    accepted: tuple[Expectation, ...]
    ready: bool
    review: Verdict


def _pretty(done: Accepted) -> str:
    lines = []
    for edit in done.accepted:
        lines.append(f"Accepted for {', '.join(edit.tests)}:")
        lines += [
            f"  {sign} {line}"
            for sign, side in (("-", edit.old), ("+", edit.new))
            for line in side.splitlines()
        ]
    state = "ready" if done.ready else "still held back"
    return "\n".join([*lines, f"Pull request #{done.number} is {state}: {summary(done.review)}"])


@command("pr accept", result=Accepted, writes=True, pretty=_pretty)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    """It takes a writer, and covers the exact edits that the pull request shows: a later edit withdraws it.

    If nothing else stands, the pull request becomes ready and its status `miyabi/review` green.
    """
    pull = session.forge.pull_request(number)
    verdict = accept_pull_request(session.project, pull)
    edits = tuple(finding.expectation for finding in verdict.findings if finding.expectation)
    result = Accepted(number=number, url=pull.url, accepted=edits, ready=verdict.ready, review=verdict)
    return Done(result, f"Accepted the changed expectations of pull request #{number}")
