"""`prove`: the gate for any change, with no forge, engine, token or configuration."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from pydantic import Field

from miyabi_contract.settings import FILE_NAME, parse_settings
from miyabi_gate import decision
from miyabi_gate.context import Gate
from miyabi_gate.local.later_edits import with_later_edits
from miyabi_gate.local.repository import Repository, commit_of
from miyabi_gate.local.revisions import commit_named, find_base, resolve
from miyabi_gate.reports.files import check_report_paths, own_reports, write_reports
from miyabi_gate.rows.diff import guard
from miyabi_gate.running import store
from miyabi_gate.settings import GateConfig
from miyabi_gate.verdict import Change, Claim, Finding, Verdict
from miyabi_process import Cancel, Git, GitError
from miyabi_workspace import (
    Mirror,
    SandboxConfig,
    borrow_mirror,
    cache_folder,
    open_runner,
    remove_tree,
    shows_damage,
)


class ProveConfig(GateConfig):
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)


def prove(
    folder: Path,
    env: Mapping[str, str],
    *,
    base: str | None = None,
    head: str | None = None,
    claim: Claim | None = None,
    accept: Collection[str] = (),
    reports: Sequence[Path] = (),
    leave_out: Collection[str] = (),
    by_person: bool | None = None,
    fresh: bool = False,
    progress: Callable[[str], None] = lambda message: None,
    cancel: Cancel | None = None,
) -> Verdict:
    """Judge a change in the repository that holds `folder`, leaving its files, index and refs as they are.

    `head` defaults to the working tree, untracked files included, and `base` to where that left the default
    branch. Settings and commands come from the base. `accept` names tests, or their files, whose changed
    expectations are intended. Each of `reports` is written as its ending says: .md, .html or .sarif.
    Changes in the working tree to the paths in `leave_out`, given from the root, are not judged.
    Only a change `by_person` may edit the configuration of CI and of agents; by default, a `head` is one.
    A `head` may be anyone's code, so it needs a sandbox, unless the base's settings switch that off.
    The verdict on the same trees is kept for a day; `fresh` judges them again. Errors are `MiyabiError`.
    """
    check_report_paths(reports)
    repository = Repository.at(Git(folder, env, cancel))
    cache = cache_folder(repository.git_dir, env)
    root = repository.git.cwd
    by_person = head is not None if by_person is None else by_person

    def judged() -> tuple[Gate, Verdict]:
        mirror = borrow_mirror(store.make_folder(cache) / "prove.git", repository.git)
        left_out = [*leave_out, *own_reports(cache, root, reports)]
        commits = _commits(repository, mirror, base, head, left_out)
        change = Change(*commits, claim=claim, vouched=claim is not None, by_person=by_person)
        config = _settings_at(mirror, change.base)
        readable = [mirror.path / "objects", *repository.object_folders]
        runner = open_runner(config.sandbox, env, cancel or Cancel(), checkout=root, readable=readable)
        if head is not None:
            runner.require_sandbox()
        gate = Gate(mirror, runner, config, cache, progress, ignored=repository.ignored)
        verdict = _judged(gate, change, fresh=fresh)
        if head is None and verdict.checks:
            verdict = with_later_edits(gate, verdict, repository.working_tree(mirror, left_out))
        return gate, verdict

    try:
        gate, verdict = judged()
    except (GitError, FileNotFoundError) as error:
        if (cache / "prove.git").exists() and not shows_damage(str(error)):
            raise
        remove_tree(cache / "prove.git")
        gate, verdict = judged()
    if head is None and any(finding.output for finding in verdict.findings):
        verdict = verdict.but(findings=(*verdict.findings, *_missed(repository.ignored(), verdict)))
    named = [item.expectation.id for item in verdict.findings if item.expectation and _is_named(item, accept)]
    verdict = decision.accept(verdict, named, gate.config.review.min_score)
    write_reports(gate, verdict, reports)
    return verdict


def _missed(ignored: Sequence[str], verdict: Verdict) -> list[Finding]:
    """The ignored files that a failing check names, as a file or as a module."""
    output = "\n".join(finding.output or "" for finding in verdict.findings)
    words = set(re.findall(r"\.?\w+(?:[.-]+\w+)*", output)) | set(re.findall(r"\b(\w+)['\"]", output))
    message = "git ignores this file, so it is no part of the change, and a failing check names it."
    return [
        Finding(row="checks", kind="left-out", severity="note", message=message, path=name)
        for name in ignored
        if name.isprintable() and {Path(name).name, Path(name).stem} & words
    ][:5]


def _commits(
    repository: Repository, mirror: Mirror, base: str | None, head: str | None, leave_out: Collection[str]
) -> tuple[str, str]:
    git = repository.git
    tip = committed = resolve(git, head or "HEAD", "--head")
    if head is None:
        tree, merging = repository.working_tree(mirror, leave_out), commit_named(git, "MERGE_HEAD")
        if merging or tree != git("rev-parse", f"{tip}^{{tree}}"):
            tip = commit_of(mirror, tree, tip, *filter(None, [merging]))
    start = find_base(git, mirror.git, base, head, tip)
    repository.fill_gaps(start, committed)
    if not mirror.is_ancestor(start, tip):
        tip = commit_of(mirror, f"{tip}^{{tree}}", start)
    if (mirror.path / "shallow").exists():
        # A shallow repository is cloned by its branches.
        mirror.git("update-ref", f"refs/heads/{tip}", tip)
    return start, tip


def _settings_at(mirror: Mirror, commit: str) -> ProveConfig:
    [content] = mirror.git.objects([f"{commit}:{FILE_NAME}"])
    return parse_settings(content or b"", ProveConfig, partial=True)


def _judged(gate: Gate, change: Change, *, fresh: bool) -> Verdict:
    trees = gate.mirror.git("rev-parse", f"{change.base}^{{tree}}", f"{change.candidate}^{{tree}}")
    folder = gate.cache / "gate" / "verdicts"
    key = store.key_of(trees, change.claim, store.machine_of(gate), store.programs_of(gate))
    kept = None if fresh else store.load(folder, key, Verdict)
    # The Diff row also reads the commits between the trees.
    if kept and not guard(gate, change):
        return kept.but(base=change.base, commit=change.candidate)
    from miyabi_gate.judging import judge  # A kept verdict needs none of its imports.

    if fresh:
        store.forget(gate.cache / "gate" / "results")
    verdict = judge(gate, change, None)
    # A check that hangs, or is red on both sides, may be the machine's fault and mended by the next call.
    hung = any(check.after.outcome == "timed-out" for check in verdict.checks)
    if (
        verdict.checks
        and not hung
        and all(
            finding.kind not in ("still-red", "host-refused", "needs-ignored") for finding in verdict.findings
        )
    ):
        store.save(folder, key, verdict)
    return verdict


def _is_named(finding: Finding, names: Collection[str]) -> bool:
    """By a test's whole name, by its own part of that, or by its file or the edited one."""
    assert finding.expectation is not None
    spellings = {finding.path, Path(finding.path or "").name}
    for test in finding.expectation.tests:
        for whole in (test, test.partition("[")[0]):
            for separator in ("::", " > ", "."):
                parts = whole.split(separator)
                spellings |= {separator.join(parts[start:]) for start in range(len(parts))}
                spellings |= {parts[0]} if separator in ("::", " > ") else set()
    return any(name.removeprefix("./") in spellings for name in names)
