import click

from miyabi_agents.records.spend import total
from miyabi_agents.views.history import IssueHistory, issue_history
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import iso


def describe(history: IssueHistory) -> str:
    lines = [f"#{history.issue} is {history.state or 'not tracked'}; {history.cost}"]
    lines += [f"Stopped: {history.stop.message}"] if history.stop else []
    lines += ["", *(f"{iso(step.at)}  {step.message}" for step in history.steps)]
    for call in history.calls:
        lines += ["", f"{call.role} with {call.engine} at {iso(call.at)}: {total([call])}"]
        lines += [f"  | {line}" for line in (call.transcript or "").splitlines()[-8:]]
        lines += [f"  {call.transcript_path or 'The transcript is on the machine that made the call.'}"]
    return "\n".join(lines)


@command("logs", result=IssueHistory, pretty=describe)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    return Done(issue_history(session.project, number), f"The history of #{number}")
