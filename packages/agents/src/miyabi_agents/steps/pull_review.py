"""Show a verdict as our one review of a pull request."""

from collections.abc import Sequence

from miyabi_agents.context import IssueContext
from miyabi_contract import MiyabiError
from miyabi_gate import Finding, Verdict, evidence, findings_in_diff, line_comment, next_step
from miyabi_github import ReviewComment, completed, post_review

_MOST_COMMENTS = 25


def show_review(context: IssueContext, verdict: Verdict, *, tried_before: bool) -> None:
    """`context` holds the pull request's own record, with the verdict saved, and the mirror its commit.

    The status already carries the verdict, so a review that cannot be posted is only a warning.
    """
    project, forge, number = context.project, completed(context.project.forge), context.number

    def post(placed: Sequence[Finding]) -> None:
        comments = [ReviewComment(path=one.path, line=one.line, body=line_comment(one)) for one in placed]
        body = _body(verdict, placed, number)
        post_review(
            forge, number, verdict.commit, body, comments, project.list_lag, tried_before=tried_before
        )

    placed = findings_in_diff(project.mirror.git, verdict)[:_MOST_COMMENTS]
    context.held.check()
    try:
        try:
            post(placed)
        except MiyabiError as error:
            # The forge's diff may lack a line that ours shows.
            if not (placed and error.http and error.http.status_code == 422):
                raise
            post([])
    except MiyabiError as error:
        context.say(
            f"The review may not be up to date: {error.message}. {error.suggestion}", "review", "warning"
        )


def _body(verdict: Verdict, placed: Sequence[Finding], number: int) -> str:
    others = tuple(finding for finding in verdict.findings if finding not in placed)
    parts = [
        evidence(verdict.but(findings=others)),
        f"Findings shown as comments on their lines: {len(placed)}." if placed else "",
        f"**Next.** {next_step(verdict, number)}",
    ]
    return "\n\n".join(filter(None, parts))
