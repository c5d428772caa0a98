import click

from miyabi_agents.runner import RunResult, work
from miyabi_agents.unattended.prune import prune_workspaces
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_gate import summary


def headline(result: RunResult) -> str:
    if result.waiting:
        return f"#{result.issue}: {result.waiting}"
    if pull := result.pull_request:
        return f"#{result.issue}: pull request #{pull.number} is {'a draft' if pull.draft else 'ready'}"
    return f"#{result.issue} is {result.state or 'classified'}"


def describe(result: RunResult) -> str:
    lines, pull = [headline(result)], result.pull_request
    lines += [f"  Gate: {summary(result.review)}"] if result.review else []
    lines += [f"  Cost: {result.cost}"] if result.cost.calls else []
    if pull and result.state == "reviewing":
        then = "accept" if result.review and result.review.unaccepted else "merge"
        lines += [
            f"  {pull.url}",
            f"Next: `miyabi pr view {pull.number}`, then `miyabi pr {then} {pull.number}`.",
        ]
    elif result.children and result.waiting_on:
        lines.append("Next: `miyabi auto --once` works through the sub-issues.")
    return "\n".join(lines)


@command("run", result=RunResult, writes=True, pretty=describe)
@click.argument("number", type=NUMBER)
@click.option("--retry", is_flag=True, help="Give a blocked or reopened issue fresh attempts.")
@click.option(
    "--approved-only", is_flag=True, help="Do not approve: write code only if a writer already has."
)
@click.option("--base", metavar="BRANCH", help="The branch that the work is for.")
def main(session: Session, number: int, retry: bool, approved_only: bool, base: str | None) -> Done:
    """Triage, plan, code, judge and open a pull request; with one open, answer its CI, reviews and conflicts.

    Running it again is safe: it carries on where the last run stopped. Ending blocked is a failure.
    """
    prune_workspaces(session.project)
    worked = work(session.project, number, approve=not approved_only, retry=retry, base=base)
    if error := worked.error():
        raise error
    return Done(worked.result, headline(worked.result))
