from pathlib import Path
from typing import get_args

import click

import miyabi_gate
from miyabi_cli import stop_hook
from miyabi_cli.command import Done, command
from miyabi_cli.session import Session
from miyabi_cli.verdicts import refuse
from miyabi_contract import Event, Plannable, Planned, to_json
from miyabi_gate import Claim, Verdict


class Proved(Verdict, Plannable):
    pass


@command(
    "prove",
    result=Proved,
    writes=lambda given: bool(given.get("report")),
    pretty=lambda v: miyabi_gate.screen(v),
)
@click.option(
    "--base", metavar="REF", help="What to judge against. Default: where the change left the default branch."
)
@click.option(
    "--head", metavar="REF", help="The commit to judge. Default: the working tree, with untracked files."
)
@click.option(
    "--claim",
    type=click.Choice([claim for claim in get_args(Claim) if claim != "change"]),
    help="What the change is. A refactor, or a change of dependencies, owes no new test.",
)
@click.option(
    "--accept",
    metavar="NAME",
    multiple=True,
    help="A test whose new expectation is intended, a function that may stay untested, or its file.",
)
@click.option("--report", metavar="FILE", multiple=True, help="Also write a .md, .html or .sarif file.")
@click.option("--fresh", is_flag=True, help="Run everything again, even if these trees were judged today.")
@click.option(
    "--hook",
    type=click.Choice(["claude", "codex", "gemini"]),
    help="Answer as that agent's stop hook; `agent-pack --hooks` installs it.",
)
def main(
    session: Session,
    base: str | None,
    head: str | None,
    claim: Claim | None,
    accept: tuple[str, ...],
    report: tuple[str, ...],
    fresh: bool,
    hook: str | None,
) -> Done | None:
    """It needs no token, engine or configuration, and leaves your files, index and refs as they are.

    Settings and commands come from the base. On the default branch that is its upstream, or else HEAD.
    Only `proven` and `checked` succeed.
    """
    if hook:
        session.host.stdout.write(to_json(stop_hook.answer(session, hook)) + "\n")
        return None
    paths = [session.cwd / Path(name) for name in report]
    verdict = miyabi_gate.prove(
        session.cwd,
        session.host.env,
        base=base,
        head=head,
        claim=claim,
        accept=accept,
        reports=[path for path in paths if session.writes.allow(Planned(kind="file", path=str(path)))],
        by_person=True,
        fresh=fresh,
        progress=lambda message: session.emit(Event(event="step", message=message)),
        cancel=session.host.cancel,
    )
    if not verdict.ready:
        raise refuse(session, verdict)
    return Done(Proved(**dict(verdict)), miyabi_gate.summary(verdict))
