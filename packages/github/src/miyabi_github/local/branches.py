"""What the local forge asks of git: where branches are, whether they merge, and the merge itself."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_process import Git

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FALLBACK_IDENTITY = {"user.name": "Miyabi", "user.email": "miyabi@localhost"}


@dataclass(frozen=True)
class Trial:
    """The result of merging without touching a file. `tree` is None for a conflict."""

    tree: str | None
    conflicts: tuple[str, ...] = ()


def tips(git: Git, *filters: str, only: Collection[str] = ()) -> dict[str, str]:
    patterns = [f"refs/heads/{name}" for name in only] or ["refs/heads"]
    listed = git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *filters, *patterns)
    return dict(line.split(" ") for line in listed.splitlines())


def default_branch(git: Git, remembered: str | None) -> str:
    """Which branch is checked out decides only when nothing else does."""
    if chosen := git.attempt("config", "miyabi.defaultBranch").out.strip():
        return chosen
    branches = tips(git)
    if remembered in branches:
        return remembered
    origin = git.attempt("symbolic-ref", "refs/remotes/origin/HEAD").out.strip()
    for name in (origin.removeprefix("refs/remotes/origin/"), *_USUAL_DEFAULTS):
        if name in branches:
            return name
    current = git("branch", "--show-current")
    names = [name for name in (current, *branches) if name and not name.startswith("miyabi/")]
    return names[0] if names else _USUAL_DEFAULTS[0]


def contains(git: Git, base: str, head: str) -> bool:
    return git.attempt("merge-base", "--is-ancestor", head, base).ok


def try_merge(git: Git, base: str, head: str) -> Trial:
    result = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head)
    tree, *paths = result.out.rstrip("\0").split("\0")
    return Trial(tree) if result.ok else Trial(None, tuple(paths))


def was_squashed(git: Git, base: str, head: str, trial: Trial) -> bool:
    """Whether `head` changes something, and `base` has all of it under other commits."""
    return (
        trial.tree == git("rev-parse", f"{base}^{{tree}}")
        and not git.attempt("diff", "--quiet", "--no-ext-diff", f"{base}...{head}").ok
    )


def merged_at(git: Git, base: str, head: str) -> str:
    """The commit that brought `head` into `base`; after a fast-forward, `head` itself."""
    after = git("rev-list", "--ancestry-path", "--topo-order", "--reverse", "--parents", f"{head}..{base}")
    oldest = after.partition("\n")[0].split()
    return oldest[0] if head in oldest[2:] else head


def merge(git: Git, branch: str, old: str, head: str, tree: str, message: str) -> str:
    """Commit `tree` as the merge of `head` into `branch`, and move the branch and its checkout to it."""
    if not git.attempt("var", "GIT_COMMITTER_IDENT").ok:
        git = git.with_settings(_FALLBACK_IDENTITY)
    commit = git("commit-tree", tree, "-p", old, "-p", head, stdin=message.encode())
    ref = f"refs/heads/{branch}"
    if checkout := git("for-each-ref", "--format=%(worktreepath)", ref):
        careful = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        moved = git.at(Path(checkout)).attempt("merge", "--quiet", "--no-verify-signatures", *careful, commit)
    else:
        moved = git.attempt("update-ref", "-m", message.partition("\n")[0], ref, commit, old)
    if not moved.ok:
        raise MiyabiError(
            Code.CONFLICT,
            f"{branch} was left as it is: {' '.join(moved.err.split())}",
            suggestion="Commit or stash the changes that are in the way, then merge again.",
        )
    return commit
