"""The codegen agent: one attempt by the engine, turned into a candidate commit."""

from miyabi_agents import authority, calls
from miyabi_agents.context import IssueContext
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing import pulls
from miyabi_agents.prompts import quoted, render
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.parts import Setback
from miyabi_agents.records.round import Candidate, Round
from miyabi_agents.steps import commits
from miyabi_agents.steps.briefing import brief
from miyabi_agents.steps.review import failure
from miyabi_contract import Code, MiyabiError
from miyabi_engines import EngineError
from miyabi_gate import Change, Checks, Claim, Prepared, feedback, guard, judge, prepare
from miyabi_process import CancelledError
from miyabi_workspace import push_lfs

# The engine turned the call down before it could work, which is no attempt.
_REFUSALS = (Code.ENGINE_NOT_LOGGED_IN, Code.ENGINE_RATE_LIMITED, Code.ENGINE_OUT_OF_BUDGET)
_RED = (
    "include a test that runs the changed code, fails without your change and passes with it.\n"
    "  An existing test that fails now and passes afterwards counts."
)
_OWED: dict[Claim | None, str] = {
    "bug": f"This is a bug, so {_RED}",
    "feature": f"This is a feature, so {_RED}",
    "refactor": "This is a refactor: behaviour stays as it is, and no new test is owed.",
    "dependencies": "This is a change of dependencies. Manifests and lock files owe no new test, so invent none.",
    None: f"Unless the change is only to docs or tests, {_RED}",
}


def answer(context: IssueContext, seen: Seen) -> None:
    """Begin a round for what has come up on the pull request."""
    assert seen.cause is not None and seen.pull is not None
    cause = seen.cause
    if cause.kind == "ci":
        cause = cause.but(text=context.project.scrubbed(pulls.failing_logs(context.project, seen.pull.head)))
    context.held.save(context.record.follow_up_begun(cause), f"Follow up: {cause.kind}")


def code(context: IssueContext, seen: Seen) -> None:
    project, current = context.project, context.record.current_round
    start, conflicts = (current.candidate, []) if current.candidate else _starting_point(context, current)
    merging = len(start.parents) > 1
    if current.attempts == 0 and current.candidate is None:
        if merging and not conflicts:
            return _offer(context, start)
        if current.cause is None and start.commit != start.base:
            context.say("The branch already holds work, which is judged first")
            return _offer(context, start)
    context.say(f"Writing code, attempt {current.attempts + 1} of {project.config.review.attempts}")
    if project.writes.dry_run:
        calls.end_dry_run(context, "code")
    with prepare(context.gate, start.base, start.commit) as workspace:
        said, error = _edit(context, _prompt(context, current, workspace.checks, conflicts), workspace)
        # What an engine wrote until it reached the cap for one call is judged like any other change.
        tree = None if error and error.code is Code.ENGINE_FAILED else workspace.tree()
    unchanged = tree == project.mirror.git("rev-parse", f"{start.commit}^{{tree}}")
    if tree is None or (error and unchanged):
        assert error is not None
        context.say(error.message, "attempt", "warning")
        return context.held.save(context.record.attempt_failed(_setback(error)), "The engine failed")
    if unchanged and not conflicts:
        return _nothing_changed(context, said)
    commit = commits.commit(project, context.record, tree, start.parents)
    return _offer(context, start.rewritten(commit, said.strip()[-2000:]))


def _edit(context: IssueContext, prompt: str, workspace: Prepared) -> tuple[str, EngineError | None]:
    """What the engine said, and the error of an attempt after which another is worth making."""
    before = context.record.round
    try:
        return calls.edit(context, prompt, workspace), None
    except CancelledError:
        context.held.note(context.record.attempt_withdrawn(before))
        raise
    except EngineError as error:
        if error.code in (Code.ENGINE_FAILED, Code.BUDGET_EXCEEDED):
            return "", error
        if error.code in _REFUSALS:
            context.held.note(context.record.attempt_withdrawn(before))
        else:
            context.held.note(context.record.attempt_failed(_setback(error)))
        raise


def _setback(error: EngineError) -> Setback:
    """As it is reported once no attempt is left."""
    suggestion = f"{error.suggestion} No attempt is left, so resume with `miyabi run N --retry`."
    return Setback.of(error).but(suggestion=suggestion)


def _starting_point(context: IssueContext, current: Round) -> tuple[Candidate, list[str]]:
    """Where the engine begins, and the paths in conflict there. People's commits on the branch are always kept."""
    project, mirror = context.project, context.project.mirror
    base, head = project.base(), mirror.head(f"refs/heads/{branch_name(context.number)}")
    fork = head and mirror.git.attempt("merge-base", base, head).out.strip()
    if head is None or head == fork or (context.record.published is None and _only_ours(context, base, head)):
        return Candidate(commit=base, parents=(base,), base=base, replaces=head), []
    if not fork:
        raise MiyabiError(
            Code.ISSUE_BLOCKED, f"{branch_name(context.number)} shares no history with the default branch"
        )
    if current.cause and head not in context.record.our_commits:
        _check_their_commits(context, Change(fork, head))
    if not (current.cause and current.cause.kind == "conflict") or fork == base:
        return Candidate(commit=head, parents=(head,), base=fork, replaces=head), []
    merged = mirror.git.sealed().attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, base
    )
    tree, *conflicts = filter(None, merged.out.split("\0"))
    commit = commits.commit(project, context.record, tree, (head, base))
    return Candidate(commit=commit, parents=(head, base), base=base, replaces=head), conflicts


def _check_their_commits(context: IssueContext, change: Change) -> None:
    """The gate judges the whole branch, so no paid attempt could pass on top of a commit that breaks a Diff rule."""
    if findings := guard(context.gate, change):
        raise MiyabiError(
            Code.ISSUE_BLOCKED,
            f"The branch holds commits that the gate would refuse: {findings[0].path or ''} {findings[0].message}",
            suggestion="Finish this pull request by hand.",
        )


def _only_ours(context: IssueContext, base: str, head: str) -> bool:
    return set(context.project.mirror.git("rev-list", f"{base}..{head}").split()) <= set(
        context.record.our_commits
    )


def _offer(context: IssueContext, candidate: Candidate) -> None:
    """Store a candidate for the gate. Storing is pushing, so the static guards come first."""
    gate, change = context.gate, Change(candidate.base, candidate.commit)
    if not guard(gate, change):
        push_lfs(gate.mirror, candidate.base, candidate.commit)
        stored = context.record.candidate_stored(candidate)
        context.held.save(stored, f"Store candidate {candidate.commit[:10]}", keep=candidate.commit)
        return
    verdict = judge(gate, change, None)
    error = failure(verdict)
    context.say(error.message, "verdict")
    told = f"That attempt was thrown away.\n\n{feedback(verdict)}"
    rejected = context.record.attempt_rejected(verdict, Setback.of(error), told)
    context.held.save(rejected, "Reject the attempt: it breaks a Diff rule")


def _nothing_changed(context: IssueContext, said: str) -> None:
    attempt = context.record.current_round
    context.say(f"Attempt {attempt.attempts} changed nothing", "attempt")
    if attempt.candidate:
        context.held.save(context.record, "The engine changed nothing")
    elif attempt.cause and not attempt.rejected:
        # Not every remark or red build calls for a change.
        context.held.save(
            context.record.follow_up_dropped(),
            f"The engine found nothing to change for the {attempt.cause.kind}",
        )
    else:
        message = f"The engine changed nothing in {attempt.attempts} attempt{'s' * (attempt.attempts > 1)}"
        error = MiyabiError(Code.NO_CHANGES, message, details={"engineSaid": said.strip()[-2000:]})
        note = "Your last attempt left every file as it was. Only edits to files count."
        context.held.save(
            context.record.attempt_failed(Setback.of(error), note), "The engine changed nothing"
        )


def _prompt(context: IssueContext, current: Round, checks: Checks, conflicts: list[str]) -> str:
    config, plan, sections = context.project.config, context.record.plan, []
    if plan and plan.source == "engine" and plan.summary:
        sections.append(f"## Plan\n\n{quoted(plan.summary)}")
    if current.cause:
        sections.append(
            render(f"answer-{current.cause.kind}", text=quoted("\n".join(conflicts) or current.cause.text))
        )
    if current.feedback:
        sections.append(f"## The last attempt\n\n{current.feedback}")
    claim, vouched = authority.claim_of(context.project, context.issue, context.record)
    return render(
        "code",
        issue=brief(context),
        more="\n\n".join(sections),
        checks="\n".join(f"- {check}" for check in checks.commands) or "- (none is configured)",
        owed=_OWED.get(claim if vouched or claim != "refactor" else None, _OWED[None]),
        protected=", ".join(config.review.protected) or "(none)",
        max_lines=config.review.max_lines,
    )
