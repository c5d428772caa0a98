import click

from miyabi_agents.records.names import issue_of
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable
from miyabi_github import PullRequest, merge_once


class Merged(Plannable):
    """`commit` is the merge commit; null in a dry run."""

    number: int
    url: str
    merged: bool
    commit: str | None
    issue: int | None


@command("pr merge", result=Merged, writes=True, pretty=lambda done: f"Merged #{done.number}: {done.url}")
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    """Merges the commit that it read, never one pushed meanwhile. A draft needs --yes.

    On the local forge the base branch's checkout is fast-forwarded, unless local changes are in the way.
    Merging again is no error: it finishes whatever the first time left undone.
    """
    pull = session.forge.pull_request(number)
    already = pull.state == "merged"
    commit = pull.merge_commit if already else _merge(session, pull)
    issue, dry_run = issue_of(pull), session.writes.dry_run
    result = Merged(
        number=number, url=pull.url, merged=already or not dry_run, commit=commit or None, issue=issue
    )
    if issue and not dry_run and session.found_checkout:
        from miyabi_agents.runner import after_merge

        try:
            after_merge(session.project, issue)
        except MiyabiError as error:
            error.message = f"Pull request #{number} is merged, but then: {error.message}"
            error.details |= {"merged": True, "commit": commit}
            raise
    return Done(
        result, f"Pull request #{number} was already merged" if already else f"Merged pull request #{number}"
    )


def _merge(session: Session, pull: PullRequest) -> str | None:
    forge, number = session.forge, pull.number
    if pull.state == "closed":
        raise MiyabiError(Code.CONFLICT, f"Pull request #{number} is closed", suggestion="Reopen it first.")
    if pull.draft:
        session.confirm(
            f"Pull request #{number} is a draft.",
            suggestion=f"Read why with `miyabi pr view {number}`, then repeat the command with --yes.",
        )
        forge.update_pull_request(number, title=pull.title, body=pull.body, draft=False)
    try:
        return merge_once(forge, number, pull.head)
    except MiyabiError as error:
        if pull.draft and error.code is not Code.OUTCOME_UNKNOWN:
            forge.update_pull_request(number, title=pull.title, body=pull.body, draft=True)
        raise
