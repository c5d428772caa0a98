"""Which two commits the user means."""

from miyabi_contract import Code, MiyabiError
from miyabi_process import Git

_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


def resolve(git: Git, revision: str, flag: str) -> str:
    if commit := commit_named(git, revision):
        return commit
    if revision == "HEAD":
        raise MiyabiError(Code.NO_COMMITS, "The repository has no commit to judge a change against")
    raise MiyabiError(
        Code.INVALID_FLAG_VALUE,
        f"{revision!r} names no commit",
        suggestion="Give a branch, a tag or a commit id that this clone has.",
        param=flag,
    )


def find_base(git: Git, graph: Git, given: str | None, head: str | None, tip: str) -> str:
    """Where the change at `head` (None: the working tree) began. A base that has moved on counts from the fork.

    `git` knows the user's refs, and `graph` also the commit `tip` that stands for `head`.
    """
    if given:
        base = resolve(git, given, "--base")
        fork = _fork(graph, base, tip)
        # An older commit as the head asks what going back to it would do.
        return base if fork is None or (head and fork == tip) else fork
    remotes = sorted(git("remote").split(), key=lambda name: name not in ("origin", "upstream"))
    default = _default_branch(git, remotes)
    branch = git.attempt(
        "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", head or "HEAD"
    ).out.strip()
    if default is None or branch == f"refs/heads/{default}":
        upstream = branch.startswith("refs/heads/") and commit_named(
            git, f"{branch.removeprefix('refs/heads/')}@{{upstream}}"
        )
        return (
            (upstream and _fork(graph, upstream, tip))
            or _fork(graph, resolve(git, "HEAD" if default is None else head or "HEAD", "--base"), tip)
            or tip
        )
    # Either copy of the default branch may be the stale one. Given both, git finds the later fork.
    copies = [commit for ref in _copies(remotes, default) if (commit := commit_named(git, ref))]
    if fork := _fork(graph, tip, *copies):
        return fork
    raise _no_fork(default)


def _fork(git: Git, *commits: str) -> str | None:
    if fork := git.attempt("merge-base", *commits).out.strip():
        return fork
    if git("rev-parse", "--is-shallow-repository") == "true":
        raise _no_fork("the base")
    return None


def _no_fork(name: str) -> MiyabiError:
    return MiyabiError(
        Code.INVALID_FLAG_VALUE,
        f"This clone shows no commit that the change has in common with {name}",
        suggestion="If it is shallow, run `git fetch --unshallow`. Otherwise name the base with --base.",
        param="--base",
    )


def _default_branch(git: Git, remotes: list[str]) -> str | None:
    for remote in remotes:
        if target := git.attempt("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD").out.strip():
            return target.removeprefix(f"refs/remotes/{remote}/")
    preferred = git.attempt("config", "init.defaultBranch").out.split()
    refs = git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").splitlines()
    return next(
        (name for name in (*_USUAL_BRANCHES, *preferred) if set(_copies(remotes, name)) & set(refs)), None
    )


def _copies(remotes: list[str], branch: str) -> list[str]:
    return [f"refs/heads/{branch}", *(f"refs/remotes/{remote}/{branch}" for remote in remotes)]


def commit_named(git: Git, revision: str) -> str | None:
    found = git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.out.strip() if found.ok and found.out.strip().isalnum() else None
