"""The pr agent: move the branch to a commit that passed, and keep one pull request that shows the evidence."""

import re

from miyabi_agents.lifecycle import Seen
from miyabi_agents.records.names import branch_name
from miyabi_agents.records.parts import Pull
from miyabi_agents.records.round import Candidate, Round
from miyabi_agents.records.spend import total
from miyabi_agents.steps import commits
from miyabi_agents.steps.preflight import as_toml
from miyabi_agents.steps.review import report_status
from miyabi_agents.visit import Visit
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


def publish(visit: Visit, seen: Seen) -> None:
    unsure = "pull" in visit.record.intents
    if visit.record.round and not _move_branch(visit, visit.record.round):
        return
    candidate = visit.record.published
    assert candidate is not None and candidate.verdict is not None
    forge, block = visit.project.forge, _evidence(visit, candidate)
    draft = candidate.verdict.proof == "unproven"
    pull = seen.pull or _open(visit, candidate, block, draft=draft, unsure=unsure)
    body = _with_block(pull.body, block)
    # A draft that a person made of our ready pull request stays one.
    held_back = pull.draft and visit.record.pull is not None and not visit.record.pull.draft
    if pull.state == "open" and (body, draft or held_back) != (pull.body, pull.draft):
        visit.held.check()
        forge.update_pull_request(pull.number, title=pull.title, body=body, draft=draft or held_back)
    report_status(visit, candidate.verdict, pull.url)
    visit.say(f"Pull request #{pull.number}{' (draft)' * draft}: {pull.url}", "pull-request")
    if _uses_actions_token(visit):
        visit.say(_NO_CI, "no-ci", "warning")
    shown = Pull(number=pull.number, url=pull.url, draft=draft, described=candidate.commit)
    visit.held.note(
        visit.record.pull_shown(shown), f"Show {candidate.commit[:10]} in pull request #{pull.number}"
    )


def merge(visit: Visit, seen: Seen) -> None:
    assert seen.pull is not None and visit.record.published is not None
    visit.say(f"Merging pull request #{seen.pull.number}")
    visit.held.check()
    merge_once(visit.project.forge, seen.pull.number, visit.record.published.commit)


def _move_branch(visit: Visit, current: Round) -> bool:
    """In one atomic push with the record, so that a worker that has lost its lease publishes nothing."""
    candidate = next(c for c in (current.candidate, current.fallback) if c and c.passed)
    update = RefUpdate(f"refs/heads/{branch_name(visit.number)}", candidate.replaces, candidate.commit)
    visit.say("Publishing")
    if visit.held.save_together(visit.record.pushed(candidate), f"Push {candidate.commit[:10]}", [update]):
        return True
    visit.say(
        "Someone pushed to the branch meanwhile; starting again from their commit", "attempt", "warning"
    )
    visit.held.save(visit.record.push_overtaken(), "Start again from the branch's new tip")
    return False


def _open(visit: Visit, candidate: Candidate, block: str, *, draft: bool, unsure: bool) -> PullRequest:
    project, branch = visit.project, branch_name(visit.number)

    def find() -> PullRequest | None:
        found = project.forge.find_pull_request(branch)
        # One that is already over is ours only if it shows this very commit.
        return found if found and (found.state == "open" or found.head == candidate.commit) else None

    def create() -> PullRequest:
        base, title = project.forge.repository().default_branch, commits.title(project, visit.record)
        body = f"{block}\n\n{_template(visit, candidate.base)}".strip()
        visit.held.check()
        return project.forge.create_pull_request(
            branch=branch, base=base, title=title, body=body, draft=draft
        )

    found = read_back(find, project.list_lag) if unsure else find()
    if found and found.number != visit.record.abandoned_pull:
        return found
    return project.create_once(create, find, rerun=f"`miyabi run {visit.number}`")


def _evidence(visit: Visit, candidate: Candidate) -> str:
    assert candidate.verdict is not None
    parts = [f"Closes #{visit.number}", evidence(candidate.verdict).strip()]
    if candidate.verdict.unaccepted:
        parts.append(
            "If the new expectations are what you want, accept them with `miyabi pr accept` and the number of "
            "this pull request."
        )
    if suites := visit.record.proposed_suites:
        keep = f"The engine proposed the commands of these checks. To keep them, add this to `{FILE_NAME}`:"
        parts += [keep, markdown.fenced(as_toml(suites), "toml")]
    if candidate.summary:
        said = markdown.fenced(candidate.summary)
        parts.append(f"<details><summary>What the engine said (unverified)</summary>\n\n{said}\n\n</details>")
    parts.append(f"Cost: {total(visit.record.calls)}.")
    if _uses_actions_token(visit):
        parts.append(f"> {_NO_CI}")
    return "\n".join([_BEGIN, "\n\n".join(parts), _END])


def _with_block(body: str, block: str) -> str:
    """Only what stands between our markers is ours to replace."""
    before, begun, rest = body.partition(_BEGIN)
    _, ended, after = rest.partition(_END)
    return f"{before}{block}{after}" if begun and ended else f"{body}\n\n{block}".strip()


def _template(visit: Visit, base: str) -> str:
    """The repository's own, with no box ticked: we can vouch for none of them."""
    git = visit.project.mirror.git
    names = git.paths("ls-tree", "-z", "--name-only", base, ".", ".github/", ".gitea/", "docs/")
    name = next(filter(_TEMPLATE.fullmatch, names), None)
    text = git.attempt("cat-file", "blob", f"{base}:{name}").out if name else ""
    return _TICKED.sub(r"\1[ ]", text.removeprefix("\ufeff"))[:15_000]


def _uses_actions_token(visit: Visit) -> bool:
    forge = visit.project.forge
    return forge.kind == "github" and forge.viewer().login == "github-actions[bot]"
