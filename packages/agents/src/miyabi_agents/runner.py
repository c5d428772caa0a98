"""Loop the lifecycle for one issue. `run`, `agent run` and `auto` all come through `work`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import get_args

from miyabi_agents import authority
from miyabi_agents.calls import DryRunEndedError
from miyabi_agents.context import IssueContext, lease_issue
from miyabi_agents.lifecycle import Action, Seen, Step, Wait, next_step
from miyabi_agents.observing.observe import observe
from miyabi_agents.project import Project
from miyabi_agents.records.names import branch_name, issue_of, record_name
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.record import Record
from miyabi_agents.records.spend import Cost, total
from miyabi_agents.steps import acceptance, codegen, coordinator, ending, issue, pr, preflight, review
from miyabi_agents.views import status
from miyabi_contract import Code, Event, MiyabiError, Model, Plannable, plain
from miyabi_gate import Verdict
from miyabi_github import PullRequest
from miyabi_github.labels import State
from miyabi_process import Cancel

ALL: tuple[Action, ...] = get_args(Action)
_STEPS: dict[Action, Callable[[IssueContext, Seen], None]] = {
    "triage": issue.triage,
    "shelve": issue.shelve,
    "plan": coordinator.plan,
    "split": coordinator.split,
    "answer": codegen.answer,
    "code": codegen.code,
    "review": review.review,
    "publish": pr.publish,
    "merge": pr.merge,
    "deploy": ending.deploy,
    "finish": ending.finish,
}
# What follows these steps is known even if their writes were held back.
_FORESEEABLE = ("triage", "shelve", "plan", "answer")


class PullRef(Model):
    number: int
    url: str
    branch: str
    draft: bool


class RunResult(Plannable):
    """`steps` were taken, in order. `waiting` is why there was no further one."""

    issue: int
    state: State | None
    pull_request: PullRef | None
    review: Verdict | None
    cost: Cost
    steps: tuple[Action, ...]
    waiting: str | None
    children: tuple[int, ...]
    waiting_on: tuple[int, ...]


@dataclass(frozen=True)
class Worked:
    result: RunResult
    record: Record
    next: Step | Wait | None

    def error(self) -> MiyabiError | None:
        """Why the issue is blocked or failed, with the result in its details."""
        return self.explain(self.record.stop) if self.record.stop else None

    def explain(self, setback: Setback) -> MiyabiError:
        error = setback.error()
        error.suggestion = setback.advice(self.record.issue)
        error.details |= plain(self.result)
        return error


def work(
    project: Project,
    number: int,
    *,
    approve: bool = False,
    retry: bool = False,
    only: Collection[Action] = ALL,
    until: Collection[Action] = (),
    cancel: Cancel | None = None,
) -> Worked:
    """Take the steps that are in `only`, ending early after one that is in `until`."""
    found = project.forge.issue(number)
    approval = None
    if approve and found.state == "open":
        approval = authority.approve(project, found)
        _check_ready_to_code(project, number)
    with lease_issue(project, found, cancel) as context:
        if approval:
            context.held.note(context.record.approved(approval))
        # A failure is not the issue's fault, so asking again is enough to carry on; a block takes --retry.
        if retry:
            context.held.note(authority.retried(project, found, context.record))
        elif approval and context.record.state == "failed":
            context.held.note(context.record.resumed())
        taken: list[Action] = []
        try:
            return _loop(context, taken, only, until)
        finally:
            if taken and not project.writes.dry_run:
                state, stop = context.record.state or "classified", context.record.stop
                context.say(f"Now {state}" + (f": {stop.message}" if stop else ""), "finished")


def after_merge(project: Project, number: int) -> None:
    """Deploy and finish an issue whose pull request a person has just merged."""
    if project.store.read(record_name(number), Record) is None:
        return
    try:
        error = work(project, number, only=("deploy", "finish")).error()
    except MiyabiError as busy:
        if busy.code is not Code.CONFLICT:
            raise
        return  # Its holder will see the merge.
    if error:
        project.emit(
            Event(
                event="deploy", level="warning", issue=number, message=f"{error.message}. {error.suggestion}"
            )
        )


def accept_pull_request(project: Project, pull: PullRequest) -> Verdict:
    """Accept its changed expectations and, if it is one of ours, show what follows from that."""
    verdict = acceptance.accept_expectations(project, pull)
    if (number := issue_of(pull)) and project.store.read(record_name(number), Record):
        only: list[Action] = ["publish"]
        work(project, number, only=only)
    return verdict


def _check_ready_to_code(project: Project, number: int) -> None:
    """Refuse before the first write what is sure to fail later."""
    stored = project.store.read(record_name(number), Record)
    if stored is None or stored.doc.plan is None:
        project.base()
        project.engine("code")


def _loop(
    context: IssueContext, taken: list[Action], only: Collection[Action], until: Collection[Action]
) -> Worked:
    project, checked = context.project, False
    step: Step | Wait | None
    while True:
        seen = _observe(context)
        step = next_step(seen, project.config)
        if isinstance(step, Wait) or step.action not in (*only, "stop"):
            break
        # Once, and before the first engine call, if code is what the calls lead up to.
        check_first = "code" in only and not checked and _is_before_code(seen, step)
        checked |= check_first
        taken.append(step.action)
        calls_before, going_on = (
            len(context.record.calls),
            _take(context, seen, step, check_first=check_first),
        )
        # A pull request just opened has nothing to follow up yet.
        published = step.action == "publish" and context.record.round is None
        if not going_on or step.action in until or (published and project.config.merge == "manual"):
            step = None
            break
        if step.action in ("review", "merge") or len(context.record.calls) > calls_before:
            # Time has passed, in which a person may have paused, closed or edited the issue.
            context.issue = project.forge.issue(context.number)
    status.show_state(context)
    status.show_comment(context)
    waiting = step.reason if isinstance(step, Wait) else None
    return Worked(_result(context.record, taken, waiting, paused=seen.paused), context.record, step)


def _observe(context: IssueContext) -> Seen:
    seen = observe(context.project, context.issue, context.record)
    context.held.note(seen.record)
    return seen


def _is_before_code(seen: Seen, step: Step) -> bool:
    begun = seen.record.published or (seen.record.round and seen.record.round.candidate)
    return seen.approved and not begun and step.action in ("triage", "plan", "code")


def _take(context: IssueContext, seen: Seen, step: Step, *, check_first: bool) -> bool:
    """False if a dry run can see no further."""
    if step.setback:
        closed = seen.pull.number if seen.pull and seen.pull.state == "closed" else None
        ending.stop(context, step.setback, closed_pull=closed)
        return True
    if step.action in ("plan", "split", "code", "review", "publish"):
        planning = step.action in ("plan", "split")
        context.held.note(context.record.analyzing() if planning else context.record.implementing())
        status.show_state(context)
        if step.action == "code" and context.record.comment is None:
            status.show_comment(context)
    try:
        if check_first:
            preflight.check_base(context)
        _STEPS[step.action](context, seen)
    except DryRunEndedError:
        return False
    except MiyabiError as error:
        # Any other error says nothing about the issue, which stays as it is for the next run.
        out_of_money = error.code is Code.BUDGET_EXCEEDED and "resetAt" not in error.details
        if not (out_of_money or error.code in (Code.ISSUE_BLOCKED, Code.ENGINE_FAILED, Code.ENGINE_TIMEOUT)):
            raise
        ending.stop(context, Setback.of(error))
    return step.action in _FORESEEABLE or not context.project.writes.dry_run


def _result(record: Record, steps: Collection[Action], waiting: str | None, *, paused: bool) -> RunResult:
    pull, branch = record.pull, branch_name(record.issue)
    return RunResult(
        issue=record.issue,
        state="paused" if paused else record.state,
        pull_request=pull and PullRef(number=pull.number, url=pull.url, branch=branch, draft=pull.draft),
        review=record.verdict,
        cost=total(record.calls),
        steps=tuple(steps),
        waiting=waiting,
        children=record.children,
        waiting_on=record.waiting_on,
    )
