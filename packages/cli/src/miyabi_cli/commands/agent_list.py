from miyabi_cli.command import Done, command
from miyabi_cli.session import Session
from miyabi_contract import Model

AGENTS = {
    "issue": "Labels an issue's type, priority and severity, and names likely duplicates.",
    "coordinator": "Asks what is unclear, and splits large work into sub-issues.",
    "codegen": "Has the engine make one attempt at the change.",
    "review": "Puts a candidate, or any pull request, through the gate.",
    "pr": "Pushes a commit that passed, and opens or updates its pull request.",
    "deploy": "Deploys the commit that merged an issue.",
    "mizusumashi": "Works through the approved backlog, as `auto` does.",
}


class AgentRow(Model):
    name: str
    description: str


@command("agent list", result=list[AgentRow])
def main(session: Session) -> Done:
    return Done([AgentRow(name=name, description=text) for name, text in AGENTS.items()], "Agents listed")
