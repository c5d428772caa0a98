"""Give the whole open backlog its classification labels, and change nothing else."""

from collections.abc import Callable

from miyabi_agents.calls import DryRunEndedError
from miyabi_agents.context import lease_issue
from miyabi_agents.project import Project
from miyabi_agents.records.budget import spent_today
from miyabi_agents.steps.issue import asks_engine, classify, is_from_a_writer, record_labels
from miyabi_agents.triage import Analysis, analyse, labels_to_add, needs_opinion
from miyabi_agents.views import status
from miyabi_contract import Code, Event, MiyabiError, Model, dollars
from miyabi_github import Issue


class Classified(Model):
    issue_number: int
    labels_applied: tuple[str, ...]
    analysis: Analysis


def classify_backlog(project: Project, confirm: Callable[[str], None]) -> list[Classified]:
    """`confirm` is asked before a paid engine is used, and raises to refuse."""
    issues = sorted(project.forge.issues(), key=lambda issue: issue.number)
    unclear = [issue for issue in issues if needs_opinion(issue)]
    asking = bool(unclear) and asks_engine(project)
    asked = {issue.number for issue in unclear if asking and is_from_a_writer(project, issue)}
    if asked:
        confirm(_quote(project, len(asked)))
    results = []
    for done, issue in enumerate(issues):
        project.cancel.check()
        project.emit(
            Event(event="progress", message=f"Classifying #{issue.number}", done=done, total=len(issues))
        )
        try:
            results.append(_classify(project, issue, asking=issue.number in asked))
        except DryRunEndedError:
            continue
        except MiyabiError as error:
            if error.code is not Code.CONFLICT:
                raise
            project.emit(Event(event="error", level="warning", issue=issue.number, message=error.message))
    return results


def _classify(project: Project, issue: Issue, *, asking: bool) -> Classified:
    analysis = None if asking else analyse(issue, project.history, None)
    labels = labels_to_add(issue, analysis) if analysis else []
    # A record costs pushes. It is needed for what a call costs, and to tell our `refactor` from a writer's.
    if analysis is None or "type:refactor" in labels:
        with lease_issue(project, issue) as context:
            analysis = analysis or context.record.analysis or classify(context, asking=True)
            labels = labels_to_add(issue, analysis)
            record_labels(context, analysis)
            status.show_classification(context)
    elif labels:
        project.forge.add_labels(issue.number, labels)
    return Classified(issue_number=issue.number, labels_applied=tuple(labels), analysis=analysis)


def _quote(project: Project, count: int) -> str:
    limits = project.config.budget
    left = max(limits.per_day - (spent_today(project.store).usd or 0), 0)
    most = min(count * limits.call_cap, left)
    return (
        f"Classifying takes {count} calls to {project.engine('triage').name}, for at most {dollars(most)} today "
        "(triage.use_engine = false does it for free)."
    )
