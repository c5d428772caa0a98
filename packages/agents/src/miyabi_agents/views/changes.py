"""Find the commits of a pull request, and of an issue's latest attempt, in the mirror."""

from miyabi_agents.project import Project
from miyabi_agents.records.lookup import issue_record
from miyabi_agents.records.names import branch_name
from miyabi_contract import Code, MiyabiError
from miyabi_github import PullRequest


def span_of(project: Project, pull: PullRequest) -> tuple[str, str]:
    """The commit that it starts from and its last, whether it is open, merged or closed."""
    mirror = project.mirror
    head = mirror.head(project.forge.head_ref(pull))
    head = pull.head if pull.state != "open" and mirror.has(pull.head) else head
    tip = project.base(pull.base)
    before = f"{pull.merge_commit}^" if pull.state == "merged" and pull.merge_commit else tip
    base = head and mirror.git.attempt("merge-base", before, head).out.strip()
    if not (head and base):
        message = f"Pull request #{pull.number} has no commits in common with {pull.base}"
        raise MiyabiError(Code.CONFLICT, message, param="number")
    return base, head


def latest_attempt(project: Project, number: int) -> str:
    """The commit that the engine made last, or else the tip of the issue's branch."""
    record = issue_record(project.store, number)
    current = record and record.round
    made = [one.commit for one in (current.last, current.candidate) if one] if current else []
    if commit := next((commit for commit in made if commit and project.mirror.has(commit)), None):
        return commit
    if head := project.mirror.head(f"refs/heads/{branch_name(number)}"):
        return head
    if any(made):
        message = f"The last attempt at #{number} was never pushed, so only the machine that made it has it"
        raise MiyabiError(Code.NO_CHANGES, message, suggestion="Run this command there.")
    suggestion = f"Make one with `miyabi run {number}`, or push your own work to {branch_name(number)}."
    raise MiyabiError(
        Code.NO_CHANGES, f"#{number} has no attempt that changed anything", suggestion=suggestion
    )
