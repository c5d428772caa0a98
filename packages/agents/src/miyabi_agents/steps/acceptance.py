"""A writer accepts the changed expectations of a pull request, as they stand."""

from collections.abc import Iterator

from miyabi_agents import authority
from miyabi_agents.context import lease_issue, lease_review
from miyabi_agents.project import Project
from miyabi_agents.records.names import issue_of, record_name, review_name
from miyabi_agents.records.parts import Acceptance
from miyabi_agents.records.record import Record, ReviewRecord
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
    ours = name != review_name(pull.number)
    leasing = (
        lease_issue(project, project.forge.issue(issue_of(pull) or 0))
        if ours
        else lease_review(project, pull)
    )
    with leasing as context:
        if _verdict_of(context.record) != verdict:
            raise MiyabiError(Code.CONFLICT, f"Pull request #{pull.number} was judged again meanwhile")
        if new:
            message = f"{login} accepts {len(new)} changed expectation{'s' * (len(new) != 1)}"
            context.held.save(context.record.expectations_accepted(new, accepted), message)
        if not ours:
            report_status(context, accepted, pull.url)
    return accepted


def _verdicts_on_head(project: Project, pull: PullRequest) -> Iterator[tuple[str, Verdict]]:
    issue = issue_of(pull)
    kinds = {**({record_name(issue): Record} if issue else {}), review_name(pull.number): ReviewRecord}
    for name, kind in kinds.items():
        stored = project.store.read(name, kind)
        if (verdict := stored and _verdict_of(stored.doc)) and verdict.commit == pull.head:
            yield name, verdict


def _verdict_of(record: Record) -> Verdict | None:
    return record.published.verdict if record.published else record.reviewed
