"""What an open pull request of ours needs: another commit, more time, or a merge."""

from miyabi_agents.project import Project
from miyabi_agents.records.record import Record
from miyabi_agents.records.round import Cause
from miyabi_github import Check, PullRequest, Review, without_ours

OUR_STATUS = "miyabi/review"
# Our own status, and the jobs of our workflow, which a review starts on the pull request's commit.
_OURS = "miyabi/"


def inspect(project: Project, record: Record, pull: PullRequest) -> tuple[Cause | None, str | None]:
    """The first unanswered cause for a new commit, and the reason against merging automatically."""
    peoples = without_ours(project.forge.reviews(pull.number))
    reviews = [review for review in peoples if project.is_writer(review.author)]
    checks = [check for check in project.forge.checks(pull.head) if not check.name.startswith(_OURS)]
    return _cause(record, pull, reviews, checks), _hold(project, record, pull, reviews, checks)


def failing_logs(project: Project, commit: str) -> str:
    failed = [
        check
        for check in project.forge.checks(commit)
        if check.state == "failure" and not check.name.startswith(_OURS)
    ]
    return "\n\n".join(
        f"{check.name} failed:\n{project.forge.check_log(check)[-8000:]}" for check in failed[:5]
    )


def _cause(record: Record, pull: PullRequest, reviews: list[Review], checks: list[Check]) -> Cause | None:
    # Straight after our push the forge may still show the commit that it replaced.
    if record.published and pull.head == record.published.replaces != record.published.commit:
        return None
    if pull.mergeable is False and f"conflict:{pull.head}" not in record.answered:
        return Cause(kind="conflict", keys=(f"conflict:{pull.head}",))
    asking = [
        review
        for review in reviews
        if review.state != "approved"
        and (review.body.strip() or review.comments)
        and f"review:{review.id}" not in record.answered
    ]
    if asking:
        keys = tuple(f"review:{review.id}" for review in asking)
        return Cause(kind="review", keys=keys, text="\n\n".join(map(_transcribe, asking))[:20_000])
    if any(check.state == "failure" for check in checks) and f"ci:{pull.head}" not in record.answered:
        return Cause(kind="ci", keys=(f"ci:{pull.head}",))
    return None


def _hold(
    project: Project, record: Record, pull: PullRequest, reviews: list[Review], checks: list[Check]
) -> str | None:
    published = record.published
    standing = {review.author.login: review.state for review in reviews if review.state != "commented"}
    reasons = (
        (project.forge.kind == "local", "the local forge merges only on `miyabi pr merge`"),
        (
            not published or pull.head != published.commit,
            "its last commit is not the one that the gate judged",
        ),
        (not published or not published.verdict or published.verdict.proof == "unproven", "it is unproven"),
        (pull.draft, "it is a draft"),
        ("changes_requested" in standing.values(), "a reviewer has asked for changes"),
        (not checks, "no CI has reported on it, and no checks is not green"),
        (any(check.state != "success" for check in checks), "its CI is not green"),
        (pull.mergeable is not True, "the forge has not found it mergeable"),
    )
    return next((reason for applies, reason in reasons if applies), None)


def _transcribe(review: Review) -> str:
    places = [f"{note.path}:{note.line or ''} {note.body}" for note in review.comments]
    return "\n".join([f"{review.author.login} wrote: {review.body}", *places])
