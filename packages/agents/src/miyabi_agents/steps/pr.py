"""The pr agent: move the branch to a commit that passed, and keep one pull request that shows the evidence."""

import re

from miyabi_agents.context import IssueContext
from miyabi_agents.lifecycle import Seen
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.parts import Pull
from miyabi_agents.records.round import Candidate, Round
from miyabi_agents.records.spend import total
from miyabi_agents.steps import commits
from miyabi_agents.steps.preflight import as_toml
from miyabi_agents.steps.review import report_status
from miyabi_contract import markdown
from miyabi_contract.settings import FILE_NAME
from miyabi_gate import evidence
from miyabi_github import PullRequest, merge_once, read_back
from miyabi_workspace import RefUpdate

_BEGIN, _END = markdown.marker("begin", "evidence"), markdown.marker("end", "evidence")
_TEMPLATE = re.compile(r"(\.github/|\.gitea/|docs/)?pull_request_template(\.md|\.txt)?", re.I)
_TICKED = re.compile(r"^(\s*[-*+] )\[[xX]\]", re.M)
_NO_CI = (
    "The Actions token opened this pull request, so GitHub starts no CI for it unattended. "
    "Approve its runs, or give Miyabi an app or personal token."
)


def publish(context: IssueContext, seen: Seen) -> None:
    unsure = "pull" in context.record.intents
    if context.record.round and not _move_branch(context, context.record.round):
        return
    candidate = context.record.published
    assert candidate is not None and candidate.verdict is not None
    forge, block = context.project.forge, _evidence(context, candidate)
    draft = candidate.verdict.proof == "unproven"
    pull = seen.pull or _open(context, candidate, block, draft=draft, unsure=unsure)
    body = _with_block(pull.body, block)
    # A draft that a person made of our ready pull request stays one.
    held_back = pull.draft and context.record.pull is not None and not context.record.pull.draft
    if pull.state == "open" and (body, draft or held_back) != (pull.body, pull.draft):
        context.held.check()
        forge.update_pull_request(pull.number, title=pull.title, body=body, draft=draft or held_back)
    report_status(context, candidate.verdict, pull.url)
    context.say(f"Pull request #{pull.number}{' (draft)' * draft}: {pull.url}", "pull-request")
    if _uses_actions_token(context):
        context.say(_NO_CI, "no-ci", "warning")
    shown = Pull(number=pull.number, url=pull.url, draft=draft, described=candidate.commit)
    context.held.note(
        context.record.pull_shown(shown), f"Show {candidate.commit[:10]} in pull request #{pull.number}"
    )


def merge(context: IssueContext, seen: Seen) -> None:
    assert seen.pull is not None and context.record.published is not None
    context.say(f"Merging pull request #{seen.pull.number}")
    context.held.check()
    merge_once(context.project.forge, seen.pull.number, context.record.published.commit)


def _move_branch(context: IssueContext, current: Round) -> bool:
    """In one atomic push with the record, so that a worker that has lost its lease publishes nothing."""
    candidate = next(c for c in (current.candidate, current.fallback) if c and c.passed)
    update = RefUpdate(f"refs/heads/{branch_name(context.number)}", candidate.replaces, candidate.commit)
    context.say("Publishing")
    if context.held.save_together(
        context.record.pushed(candidate), f"Push {candidate.commit[:10]}", [update]
    ):
        return True
    context.say(
        "Someone pushed to the branch meanwhile; starting again from their commit", "attempt", "warning"
    )
    context.held.save(context.record.push_overtaken(), "Start again from the branch's new tip")
    return False


def _open(
    context: IssueContext, candidate: Candidate, block: str, *, draft: bool, unsure: bool
) -> PullRequest:
    project, branch = context.project, branch_name(context.number)

    def find() -> PullRequest | None:
        found = project.forge.find_pull_request(branch)
        # One that is already over is ours only if it shows this very commit.
        return found if found and (found.state == "open" or found.head == candidate.commit) else None

    def create() -> PullRequest:
        base, title = project.forge.repository().default_branch, commits.title(project, context.record)
        body = f"{block}\n\n{_template(context, candidate.base)}".strip()
        context.held.check()
        return project.forge.create_pull_request(
            branch=branch, base=base, title=title, body=body, draft=draft
        )

    found = read_back(find, project.list_lag) if unsure else find()
    if found and found.number != context.record.abandoned_pull:
        return found
    return project.create_once(create, find, rerun=f"`miyabi run {context.number}`")


def _evidence(context: IssueContext, candidate: Candidate) -> str:
    assert candidate.verdict is not None
    parts = [f"Closes #{context.number}", evidence(candidate.verdict).strip()]
    if candidate.verdict.unaccepted:
        parts.append(
            "If the new expectations are what you want, accept them with `miyabi pr accept` and the number of "
            "this pull request."
        )
    if suites := context.proposed_suites:
        keep = f"The engine proposed the commands of these checks. To keep them, add this to `{FILE_NAME}`:"
        parts += [keep, markdown.fenced(as_toml(suites), "toml")]
    if candidate.summary:
        said = markdown.fenced(candidate.summary)
        parts.append(f"<details><summary>What the engine said (unverified)</summary>\n\n{said}\n\n</details>")
    parts.append(f"Cost: {total(context.record.calls)}.")
    if _uses_actions_token(context):
        parts.append(f"> {_NO_CI}")
    return "\n".join([_BEGIN, "\n\n".join(parts), _END])


def _with_block(body: str, block: str) -> str:
    """Only what stands between our markers is ours to replace."""
    before, begun, rest = body.partition(_BEGIN)
    _, ended, after = rest.partition(_END)
    return f"{before}{block}{after}" if begun and ended else f"{body}\n\n{block}".strip()


def _template(context: IssueContext, base: str) -> str:
    """The repository's own, with no box ticked: we can vouch for none of them."""
    git = context.project.mirror.git
    names = git.paths("ls-tree", "-z", "--name-only", base, ".", ".github/", ".gitea/", "docs/")
    name = next(filter(_TEMPLATE.fullmatch, names), None)
    text = git.attempt("cat-file", "blob", f"{base}:{name}").out if name else ""
    return _TICKED.sub(r"\1[ ]", text.removeprefix("\ufeff"))[:15_000]


def _uses_actions_token(context: IssueContext) -> bool:
    forge = context.project.forge
    return forge.kind == "github" and forge.viewer().login == "github-actions[bot]"
