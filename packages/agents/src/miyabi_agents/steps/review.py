"""The review agent: put the candidates through the gate, and choose among them."""

from functools import partial
from pathlib import Path, PurePosixPath

from miyabi_agents import authority, calls
from miyabi_agents.context import IssueContext
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing.ci import OUR_STATUS
from miyabi_agents.project import Project
from miyabi_agents.prompts import quoted, render
from miyabi_agents.records.contest import Contest, choose
from miyabi_agents.records.lookup import record_behind
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.record import Record
from miyabi_agents.records.round import Candidate, Round
from miyabi_agents.steps import branch, rivals, witness
from miyabi_agents.steps.briefing import brief, images
from miyabi_agents.steps.commits import attempt_of
from miyabi_contract import Code, MiyabiError, Planned
from miyabi_gate import Change, Reading, Verdict, feedback, is_unread, judge, summary, with_reading
from miyabi_github import Check, PullRequest
from miyabi_workspace import scratch_workspace

_INSTRUCTIONS = {"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}


def review(context: IssueContext, seen: Seen) -> None:
    """Every candidate gets the checks. Only the best is read, and then the next if that fails it."""
    if not branch.share(context):
        return
    current = context.record.current_round
    offers = current.offers
    twins = rivals.twins(context.project, offers)
    claim, vouched = authority.claim_of(context.project, context.issue, context.record)
    verdicts: dict[int, Verdict] = {}
    for number, offer in offers.items():
        if number not in twins:
            change = Change(offer.base, offer.commit, claim, vouched, context.record.accepted_ids)
            verdicts[number] = offer.verdict or witness.held_to(context, offer, checked(context, change))
    contest, chosen = None, next(iter(verdicts))
    tallies = rivals.cross(context, verdicts)
    while True:
        if len(current.rivals) > 1:
            contest = choose(rivals.standings(context.project, current.rivals, verdicts, twins, tallies))
            chosen = contest.chosen
        # A writer's own work needs no engine to vouch for it.
        if offers[chosen].is_theirs or not (
            is_unread(verdicts[chosen]) and context.project.can_ask("review")
        ):
            break
        text = brief(context)
        verdicts[chosen] = verdict = read(context, verdicts[chosen], text, images(context, text))
        context.held.keep(
            context.record.in_round(partial(Round.rival_judged, number=chosen, verdict=verdict))
        )
    ready = [number for number in offers if verdicts[twins.get(number, number)].ready]
    _conclude(context, offers[chosen], verdicts[chosen], contest, ready)


def _conclude(
    context: IssueContext, chosen: Candidate, verdict: Verdict, contest: Contest | None, ready: list[int]
) -> None:
    record = context.record.first_tries_judged(ready)
    if contest:
        context.say(f"Candidate {contest.chosen} is chosen: {contest.reason}", "candidates")
        record = record.contest_decided(contest)
    context.say(f"Gate: {summary(verdict)}", "verdict")
    news = "" if chosen.is_theirs else witness.news(record, verdict)
    told = [feedback(verdict) if verdict.mendable or not verdict.passed else "", news]
    if told[0] and (left_out := chosen.account.left_out):
        told.append(
            f"These files that you wrote are not in the change, since git ignores them: {', '.join(left_out)}"
        )
    last = attempt_of(context, chosen)
    judged = (
        record.candidate_stored(chosen)
        .in_round(lambda current: current.attempt_seen(last))
        .candidate_judged(
            verdict,
            feedback="\n\n".join(filter(None, told)),
            setback=None if verdict.passed else Setback.of(failure(verdict)),
            witnessed=bool(news),
        )
    )
    if verdict.passed and verdict.refused_hosts and not chosen.is_theirs:
        judged = judged.in_round(Round.given_back)
    outcome = verdict.proof if verdict.passed else "failed"
    context.held.save(judged, f"Judge {chosen.commit[:10]}: {outcome}, score {verdict.score}")


def checked(context: IssueContext, change: Change) -> Verdict:
    """The verdict of every row that calls no engine."""
    project = context.project
    if not project.writes.allow(Planned(kind="command", summary=f"the checks, on {change.candidate[:10]}")):
        if project.can_ask("review"):
            calls.plan_call(project, "review", context.number)
        raise calls.DryRunEndedError
    return judge(context.gate, change)


def read(context: IssueContext, verdict: Verdict, asked_for: str, pictures: tuple[Path, ...] = ()) -> Verdict:
    project = context.project

    def ask(diff: str) -> Reading:
        # Engines obey instruction files, so a change that touches one is read from the base's checkout.
        changed = project.mirror.git.paths(
            "diff-tree", "-r", "-z", "--name-only", verdict.base, verdict.commit
        )
        instructs = any(PurePosixPath(path).name in _INSTRUCTIONS for path in changed)
        prompt = render("review", issue=asked_for, diff=quoted(diff), side="before" if instructs else "after")
        commit = verdict.base if instructs else verdict.commit
        with scratch_workspace(project.mirror, commit, project.workspaces) as workspace:
            return calls.ask(context, "review", prompt, workspace.path, Reading, pictures)

    return with_reading(context.gate, verdict, ask)


def change_of(project: Project, record: Record, base: str, head: str, pull: PullRequest) -> Change:
    """One of our own pull requests owes what its issue does, and keeps what was accepted there."""
    if (ours := record_behind(project.store, pull)) is None:
        return Change(base, head, accepted=record.accepted_ids)
    claim, vouched = authority.claim_of(project, project.forge.issue(ours.issue), ours)
    return Change(base, head, claim, vouched, record.accepted_ids | ours.accepted_ids)


def report_status(context: IssueContext, verdict: Verdict, url: str) -> None:
    """Green only for what is ready to merge, so that a branch rule can require it."""
    context.held.check()
    show_status(context.project, verdict.commit, url, summary(verdict), ready=verdict.ready)


def show_status(project: Project, commit: str, url: str, why: str, *, ready: bool) -> None:
    status = Check(name=OUR_STATUS, state="success" if ready else "failure", description=why[:140], url=url)
    project.forge.set_status(commit, status)


def failure(verdict: Verdict) -> MiyabiError:
    return MiyabiError(Code.REVIEW_FAILED, f"The gate's verdict is {summary(verdict)}")
