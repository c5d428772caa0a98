from typing import Any, Literal

import click

from miyabi_agents.roster import Details, Report, deploy_issue, review_pull, run_agent
from miyabi_agents.unattended.backlog import classify_backlog
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.commands.agent_list import AGENTS
from miyabi_cli.commands.auto import auto_options, headline, run_auto
from miyabi_cli.session import Session
from miyabi_cli.verdicts import refuse
from miyabi_contract import Code, Kind, MiyabiError, Plannable, outline, plain
from miyabi_gate import Verdict, screen


class AgentRun(Plannable):
    """`skipped` means only that there was nothing to do, and `message` says why. `duration` is in milliseconds."""

    agent: str
    status: Literal["success", "skipped"]
    message: str
    duration: int
    details: Details


def _pretty(run: AgentRun) -> str:
    details = run.details
    if details.review and details.pull_request and details.issue_number is None:
        return screen(details.review, details.pull_request.number)
    return outline(plain(run))


def _review(session: Session, number: int) -> Report:
    try:
        return review_pull(session.project, number)
    except MiyabiError as error:
        if error.code is Code.REVIEW_FAILED and session.options.output.format in ("pretty", "table"):
            raise refuse(session, Verdict.model_validate(error.details["review"]), number) from None
        raise


@command("agent run", result=AgentRun, writes=True, pretty=_pretty)
@click.argument("name", type=click.Choice(list(AGENTS)), metavar="NAME")
@click.option("--issue", type=NUMBER, metavar="N", help="The issue to work on.")
@click.option("--pr", type=NUMBER, metavar="N", help="review: judge this pull request, whoever wrote it.")
@click.option("--all", is_flag=True, help="issue: classify the whole open backlog.")
@click.option("--env", metavar="NAME", help="deploy: this environment. Default: the automatic ones.")
@auto_options
def main(
    session: Session,
    name: str,
    issue: int | None,
    pr: int | None,
    all: bool,
    env: str | None,
    **auto_flags: Any,
) -> Done:
    """NAME is issue, coordinator, codegen, review, pr, deploy or mizusumashi.

    Running an agent approves nothing: code needs `miyabi run N` or the label trigger:agent-execute.
    The flags of `auto` are for mizusumashi, which makes one pass unless it is given --max-duration.
    """
    owned = {"pr": (pr, "review"), "all": (all, "issue"), "env": (env, "deploy")}
    for flag, (value, owner) in (
        owned | {flag: (value, "mizusumashi") for flag, value in auto_flags.items()}
    ).items():
        option = f"--{flag.replace('_', '-')}"
        if value and name != owner:
            raise MiyabiError(
                Code.INVALID_FLAG_VALUE, f"{option} is for the {owner} agent only", param=option
            )
        if value and issue and flag in ("pr", "all"):
            raise MiyabiError(Code.INVALID_FLAG_VALUE, f"Give either {option} or --issue", param=option)
    if issue or pr or all:
        session.project.require_sandbox()
    started = session.host.clock.now()
    if name == "mizusumashi":
        summary = run_auto(
            session,
            **auto_flags | {"once": auto_flags["once"] or not auto_flags["max_duration"]},
            family=issue,
        )
        report = Report("success", headline(summary), Details(summary=summary))
    elif pr:
        report = _review(session, pr)
    elif all:
        issues = tuple(classify_backlog(session.project, session.confirm))
        labelled = sum(bool(found.labels_applied) for found in issues)
        report = Report(
            "success", f"Labelled {labelled} of {len(issues)} open issues", Details(issues=issues)
        )
    elif issue is None:
        raise MiyabiError(
            Code.AGENT_EXECUTION_FAILED,
            f"The {name} agent needs --issue",
            suggestion=f"Name one, as in `miyabi agent run {name} --issue=123`.",
            param="--issue",
            kind=Kind.INPUT,
        )
    elif name == "deploy":
        report = deploy_issue(session.project, issue, env, session.confirm)
    else:
        report = run_agent(session.project, name, issue)
    duration = round((session.host.clock.now() - started).total_seconds() * 1000)
    result = AgentRun(
        agent=name, status=report.status, message=report.message, duration=duration, details=report.details
    )
    return Done(result, report.message)
