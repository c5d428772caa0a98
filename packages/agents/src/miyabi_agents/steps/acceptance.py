"""A writer accepts the changed expectations of a pull request, as they stand."""

from collections.abc import Iterator

from miyabi_agents import authority
from miyabi_agents.context import IssueContext, lease_issue, lease_review
from miyabi_agents.project import Project
from miyabi_agents.records.names import issue_of, record_name, review_name
from miyabi_agents.records.parts import Acceptance
from miyabi_agents.records.record import Record, ReviewRecord
from miyabi_agents.steps.pull_review import show_review
from miyabi_agents.steps.review import report_status
from miyabi_contract import Code, MiyabiError
from miyabi_gate import Verdict, accept
from miyabi_github import PullRequest


def accept_expectations(project: Project, pull: PullRequest) -> Verdict:
    """The verdict on the pull request's head once they are accepted. Repeating it changes nothing more."""
    login = authority.writer(project, "accept a change")
    if pull.state != "open":
        raise MiyabiError(Code.CONFLICT, f"Pull request #{pull.number} is {pull.state}")
    name, verdict = next(_verdicts_on_head(project, pull), (None, None))
    if name is None or verdict is None:
        raise MiyabiError(
            Code.CONFLICT,
            f"The gate has not judged {pull.head[:10]}, the last commit of pull request #{pull.number}",
            suggestion=f"Run `miyabi agent run review --pr {pull.number}`, then read what it finds.",
        )
    if not any(finding.expectation for finding in verdict.findings):
        raise MiyabiError(
            Code.INVALID_ARGUMENT,
            f"Pull request #{pull.number} changes no test's expectation, so there is nothing to accept",
            suggestion=f"`miyabi pr view {pull.number}` says what holds it back, if anything does.",
            param="number",
        )
    ids = [expectation.id for expectation in verdict.unaccepted]
    accepted = accept(verdict, ids, project.config.review.min_score)
    new = tuple(Acceptance(id=one, by=login, at=project.clock.now()) for one in ids)
    message = f"{login} accepts {len(new)} changed expectation{'s' * (len(new) != 1)}"

    def save(context: IssueContext, its_name: str) -> None:
        shown = _verdict_of(context.record)
        if its_name == name and shown != verdict:
            raise MiyabiError(Code.CONFLICT, f"Pull request #{pull.number} was judged again meanwhile")
        if shown != accepted:
            context.held.save(context.record.expectations_accepted(new, accepted), message)

    # Only a commit that passed may become the one that an issue has published.
    if accepted.passed and (issue := _issue_published_in(project, pull)):
        with lease_issue(project, project.forge.issue(issue)) as context:
            save(context, record_name(issue))
    if project.store.read(review_name(pull.number), ReviewRecord):
        project.mirror.head(project.forge.head_ref(pull))  # It may have been judged on another machine.
        with lease_review(project, pull) as context:
            save(context, review_name(pull.number))
            report_status(context, accepted, pull.url)
            show_review(context, accepted, tried_before=True)
    return accepted


def _issue_published_in(project: Project, pull: PullRequest) -> int | None:
    issue = issue_of(pull)
    stored = project.store.read(record_name(issue), Record) if issue else None
    if stored is None or stored.doc.published is None:
        return None
    return issue if stored.doc.pull is None or stored.doc.pull.number == pull.number else None


def _verdicts_on_head(project: Project, pull: PullRequest) -> Iterator[tuple[str, Verdict]]:
    issue = issue_of(pull)
    kinds = {**({record_name(issue): Record} if issue else {}), review_name(pull.number): ReviewRecord}
    for name, kind in kinds.items():
        stored = project.store.read(name, kind)
        if (verdict := stored and _verdict_of(stored.doc)) and verdict.commit == pull.head:
            yield name, verdict


def _verdict_of(record: Record) -> Verdict | None:
    return record.published.verdict if record.published else record.reviewed
