"""The review agent: put a candidate, or anyone's pull request, through the gate."""

from collections.abc import Callable
from pathlib import PurePosixPath

from miyabi_agents import authority, calls
from miyabi_agents.context import IssueContext, lease_review
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing.pulls import OUR_STATUS
from miyabi_agents.project import Project
from miyabi_agents.prompts import quoted, render
from miyabi_agents.records.names import issue_of, record_name
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.record import Record
from miyabi_agents.steps.briefing import brief
from miyabi_agents.steps.pull_review import show_review
from miyabi_contract import Code, MiyabiError, Planned
from miyabi_gate import Change, Reading, Verdict, feedback, judge, summary
from miyabi_github import Check, PullRequest
from miyabi_workspace import scratch_workspace

_INSTRUCTIONS = {"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}


def review(context: IssueContext, seen: Seen) -> None:
    current = context.record.round
    assert current is not None and current.candidate is not None
    candidate = current.candidate
    claim, vouched = authority.claim_of(context.project, context.issue, context.record)
    change = Change(candidate.base, candidate.commit, claim, vouched, _accepted(context.record))
    verdict = _judge(context, change, lambda: brief(context))
    judged = context.record.candidate_judged(
        verdict,
        feedback=feedback(verdict) if verdict.mendable or not verdict.passed else "",
        setback=None if verdict.passed else Setback.of(failure(verdict)),
    )
    outcome = verdict.proof if verdict.passed else "failed"
    context.held.save(judged, f"Judge {candidate.commit[:10]}: {outcome}, score {verdict.score}")


def review_pull_request(project: Project, number: int) -> tuple[PullRequest, Verdict | None]:
    """Judge a pull request, set its commit status and post our review. A dry run gives no verdict."""
    forge, mirror = project.forge, project.mirror
    pull = forge.pull_request(number)
    if pull.from_fork and (reach := project.runner.sandbox.unconfined):
        raise MiyabiError(
            Code.SANDBOX_UNAVAILABLE,
            f"Pull request #{number} comes from a fork, whose code runs only in the sandbox. {reach}",
            suggestion='Review it on Linux with bubblewrap installed and sandbox.mode not "off".',
        )
    head, target = mirror.head(forge.head_ref(pull)), mirror.head(f"refs/heads/{pull.base}")
    base = head and target and mirror.git.attempt("merge-base", target, head).out.strip()
    if not (head and base):
        raise MiyabiError(Code.CONFLICT, f"Pull request #{number} has no commits in common with {pull.base}")
    with lease_review(project, pull) as context:
        text = f"## Pull request #{number}\n\n" + quoted(f"{pull.title}\n\n{pull.body}")
        try:
            verdict = _judge(context, _change_of(context, pull, base, head), lambda: text)
        except calls.DryRunEndedError:
            return pull, None
        tried_before = context.record.reviewed is not None
        context.held.save(context.record.reviewed_alone(verdict), f"Judge {head[:10]}")
        report_status(context, verdict, pull.url)
        show_review(context, verdict, tried_before=tried_before)
    return pull, verdict


def _change_of(context: IssueContext, pull: PullRequest, base: str, head: str) -> Change:
    """One of our own pull requests owes what its issue does, and keeps what was accepted there."""
    project, number = context.project, issue_of(pull)
    stored = project.store.read(record_name(number), Record) if number else None
    if stored is None:
        return Change(base, head, accepted=_accepted(context.record))
    claim, vouched = authority.claim_of(project, project.forge.issue(stored.doc.issue), stored.doc)
    return Change(base, head, claim, vouched, _accepted(context.record) | _accepted(stored.doc))


def _accepted(record: Record) -> frozenset[str]:
    return frozenset(acceptance.id for acceptance in record.accepted)


def report_status(context: IssueContext, verdict: Verdict, url: str) -> None:
    """Green only for what is ready to merge, so that a branch rule can require it."""
    context.held.check()
    status = Check(
        name=OUR_STATUS,
        state="success" if verdict.ready else "failure",
        description=summary(verdict)[:140],
        url=url,
    )
    context.project.forge.set_status(verdict.commit, status)


def failure(verdict: Verdict) -> MiyabiError:
    return MiyabiError(Code.REVIEW_FAILED, f"The gate's verdict is {summary(verdict)}")


def _judge(context: IssueContext, change: Change, describe: Callable[[], str]) -> Verdict:
    project = context.project

    def read(diff: str) -> Reading:
        context.say("Reading the diff")
        # Engines obey instruction files, so a change that touches one is read from the base's checkout.
        changed = project.mirror.git.paths(
            "diff-tree", "-r", "-z", "--name-only", change.base, change.candidate
        )
        instructs = any(PurePosixPath(path).name in _INSTRUCTIONS for path in changed)
        prompt = render(
            "review", issue=describe(), diff=quoted(diff), side="before" if instructs else "after"
        )
        commit = change.base if instructs else change.candidate
        with scratch_workspace(project.mirror, commit, project.workspaces) as workspace:
            return calls.ask(context, "review", prompt, workspace.path, Reading)

    can_read = project.can_ask("review")
    if not project.writes.allow(Planned(kind="command", summary=f"the checks, on {change.candidate[:10]}")):
        if can_read:
            calls.plan_call(project, "review", context.number)
        raise calls.DryRunEndedError
    verdict = judge(context.gate, change, read if can_read else None)
    context.say(f"Gate: {summary(verdict)}", "verdict")
    return verdict
