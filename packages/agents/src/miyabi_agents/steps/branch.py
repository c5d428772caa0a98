"""Where work starts on the issue's branch, how it follows its base, and how it first leaves this machine."""

from miyabi_agents.context import IssueContext
from miyabi_agents.lifecycle import Seen
from miyabi_agents.observing.ci import OUR_STATUS
from miyabi_agents.observing.freshness import Freshness, carried_to, freshness, merged_tree
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.round import Candidate, Round
from miyabi_agents.steps import commits
from miyabi_contract import Code, MiyabiError
from miyabi_gate import Change, guard
from miyabi_github import Check
from miyabi_workspace import push_lfs


def starting_point(context: IssueContext) -> Candidate:
    """Where the engine begins a round. People's commits on the branch are always kept."""
    mirror, cause, published = (
        context.project.mirror,
        context.record.current_round.cause,
        context.record.published,
    )
    tip, head = context.base(), mirror.head(f"refs/heads/{branch_name(context.number)}")
    fork = head and mirror.git.attempt("merge-base", tip, head).out.strip()
    start = Candidate(commit=tip, parents=(tip,), base=tip, replaces=head, onto=context.base_branch)
    if head is None or head == fork or (published is None and _only_ours(context, tip, head)):
        return start
    if not fork:
        raise MiyabiError(
            Code.ISSUE_BLOCKED, f"{branch_name(context.number)} shares no history with {start.onto}"
        )
    if published and mirror.is_ancestor(published.base, head) and not mirror.is_ancestor(published.base, tip):
        # The base was lost since it was observed, or a person has pushed on top of the lost one.
        fork = published.base
        _check_rewritable(context, fork, head)
    if head not in context.record.our_commits and (cause or published):
        _check_their_commits(context, Change(fork, head))
    start = start.moved(head, (head,), fork, ()).was_shared()
    if not (cause and cause.kind == "conflict") or fork == tip:
        return start
    return _moved(context, start, freshness(context.project, fork, head, context.base_branch))


def share(context: IssueContext) -> bool:
    """Put the work in hand on the remote, where any machine can carry on with it. False if it has to move first."""
    project, offers = context.project, context.record.current_round.offers
    new = [candidate for candidate in offers.values() if not candidate.shared]
    if not all(project.mirror.has(candidate.commit) for candidate in new):
        context.say(
            "The last attempt never left the machine that made it; starting again", "attempt", "warning"
        )
        context.held.note(context.record.in_round(Round.work_lost))
        return False
    if not new:
        return True
    if must_move(context, new[0]):
        context.held.keep(context.record.in_round(Round.base_outdated))
        return False
    for candidate in new:
        push_lfs(project.mirror, candidate.base, candidate.commit)
    shared = {number: candidate.was_shared() for number, candidate in offers.items()}
    shas = [candidate.commit for candidate in new]
    stored = context.record.in_round(lambda current: current.offers_replaced(shared))
    context.held.save(stored, f"Store candidate {', '.join(sha[:10] for sha in shas)}", commits=shas)
    return True


def must_move(context: IssueContext, candidate: Candidate) -> bool:
    """Whether pushing it as it is would bring back lost commits, or be refused."""
    project = context.project
    now = freshness(project, candidate.base, candidate.commit, context.base_branch)
    if now.state == "base-lost" or candidate.onto not in (None, context.base_branch):
        return True
    if now.state == "fresh" or project.forge.kind != "github" or candidate.is_theirs:
        return False
    # Without the `workflow` scope, GitHub takes a workflow file only as some branch has it now.
    return bool(
        project.mirror.git(
            "diff-tree", "-r", "--name-only", candidate.base, now.tip, "--", ".github/workflows"
        )
    )


def move(context: IssueContext, seen: Seen) -> None:
    """Carry the work in hand, or else what is published, to its base's tip. It is then judged again."""
    project, record = context.project, context.record
    if record.round is None:
        assert record.published is not None
        # Until then the pull request must not look proven.
        pending = Check(name=OUR_STATUS, state="pending", description="The base has changed; judging again")
        context.held.check()
        project.forge.set_status(record.published.commit, pending)
        offers = {0: record.published.continued()}
    else:
        best = record.round.publishable
        offers = {0: best} if best and not record.round.rivals else record.round.offers
    first = next(iter(offers.values()))
    now = freshness(project, first.base, first.commit, context.base_branch)
    context.say(f"Moving the work to the tip of {context.base_branch}")
    moved = {number: _moved(context, candidate, now) for number, candidate in offers.items()}
    clean = {number: candidate for number, candidate in moved.items() if not candidate.conflicts}
    kept = clean or dict([next(iter(moved.items()))])
    message = f"Move to {context.base_branch} at {now.tip[:10]}"
    context.held.keep(context.record.in_round(lambda current: current.moved(kept)), message)
    if now.state == "base-lost":
        context.held.drop_old_commits()
        _move_witness(context, now.tip)
    share(context)


def _move_witness(context: IssueContext, tip: str) -> None:
    """The record has let go of its commit too."""
    witness = context.record.witness
    if witness and witness.commit and context.project.mirror.has(witness.commit):
        commit = carried_to(context.project, witness.base, witness.commit, tip)
        moved = context.record.witness_written(witness.but(base=tip, commit=commit))
        context.held.save(moved, "Store the witness's test", commits=[commit] if commit else [])


def _moved(context: IssueContext, candidate: Candidate, now: Freshness) -> Candidate:
    """Published history is merged with the base. It is rewritten only if it holds what the base has lost."""
    project, candidate = context.project, candidate.aimed_at(context.base_branch)
    if now.state == "fresh":
        return candidate
    parents: tuple[str, ...] = (candidate.parents[0], now.tip)
    if now.state == "base-lost" or candidate.parents == (candidate.base,):
        _check_rewritable(context, candidate.base, candidate.parents[0])
        parents = (now.tip,)
    tree, conflicts = merged_tree(project, candidate.base, candidate.commit, now.tip)
    if len(parents) == 1:
        title = (
            context.record.description.title if context.record.published else ""
        ) or candidate.account.title
    else:
        title = candidate.account.title or f"Merge {context.base_branch}"
    commit = commits.commit(project, context.record, tree, parents, title)
    return candidate.moved(commit, parents, now.tip, conflicts)


def _check_rewritable(context: IssueContext, base: str, head: str) -> None:
    if not _only_ours(context, base, head):
        name, onto = branch_name(context.number), context.base_branch
        raise MiyabiError(
            Code.ISSUE_BLOCKED,
            f"{name} is built on {base[:10]}, which {onto} does not have, and it holds a person's commits",
            suggestion=f"Move them with `git rebase --onto {onto} {base[:10]} {name}`, and push the branch.",
        )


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
