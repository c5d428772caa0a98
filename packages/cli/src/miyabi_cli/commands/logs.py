import click

from miyabi_agents.records.spend import total
from miyabi_agents.views.history import Story, story
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import iso


def describe(told: Story) -> str:
    lines = [f"#{told.issue} is {told.state or 'not tracked'}; {told.cost}"]
    lines += [f"Stopped: {told.stop.message}"] if told.stop else []
    lines += ["", *(f"{iso(step.at)}  {step.message}" for step in told.steps)]
    for call in told.calls:
        lines += ["", f"{call.role} with {call.engine} at {iso(call.at)}: {total([call])}"]
        lines += [f"  | {line}" for line in (call.transcript or "").splitlines()[-8:]]
        lines += [f"  {call.transcript_path or 'The transcript is on the machine that made the call.'}"]
    return "\n".join(lines)


@command("logs", result=Story, pretty=describe)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    return Done(story(session.project, number), f"The history of #{number}")
