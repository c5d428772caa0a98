import click

from miyabi_agents.records.names import branch_name
from miyabi_agents.views.changes import latest_attempt
from miyabi_cli.command import NUMBER, Done, command
from miyabi_cli.numbers import issue_meant
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable, Planned
from miyabi_process import Git


class CheckedOut(Plannable):
    """`commit` is the attempt. `push` is the command that hands the branch back to be judged."""

    issue: int
    branch: str
    commit: str
    push: str


def _pretty(done: CheckedOut) -> str:
    return (
        f"You are on {done.branch}, which has the latest attempt at #{done.issue} ({done.commit[:10]}).\n"
        f"Next: commit your changes, `{done.push}`, then `miyabi run {done.issue}` unless `auto` is running."
    )


@command("issue checkout", result=CheckedOut, writes=True, pretty=_pretty)
@click.argument("number", type=NUMBER)
def main(session: Session, number: int) -> Done:
    """Switches to that branch, as `git switch` would: your uncommitted changes and your own commits are never lost.

    The engine's edits to protected paths, such as settings and hooks, are left out. The rest may not have passed,
    so read it before you run it.
    """
    number, git = issue_meant(session.forge, number), session.git
    commit, ours = latest_attempt(session.project, number), branch_name(number)
    # On the local forge the issue's own branch is in this repository, and moving it would be handing work back.
    local = session.forge.kind == "local"
    name, remotes = f"issue-{number}" if local else ours, git("remote").split()
    remote = "." if local else "origin" if "origin" in remotes or not remotes else remotes[0]
    if session.writes.allow(Planned(kind="command", summary=f"git switch to {name}, at {commit[:10]}")):
        git(
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            str(session.project.mirror.path),
            commit,
        )
        _switch(git, name, commit)
    done = CheckedOut(
        issue=number, branch=name, commit=commit, push=f"git push {remote} HEAD:refs/heads/{ours}"
    )
    return Done(done, f"Checked out the latest attempt at #{number} as {name}")


def _switch(git: Git, name: str, commit: str) -> None:
    tip = git.attempt("rev-parse", "--quiet", "--verify", f"refs/heads/{name}").out.strip()
    # Attempts are siblings, so only this tells an earlier one from the user's own commit.
    key = f"branch.{name}.miyabiAttempt"
    if tip and git.attempt("merge-base", "--is-ancestor", commit, tip).ok:
        switched = git.attempt("switch", "--quiet", name)
    elif (
        not tip
        or tip == git.attempt("config", key).out.strip()
        or git.attempt("merge-base", "--is-ancestor", tip, commit).ok
    ):
        switched = git.attempt("switch", "--quiet", "--no-track", "--force-create", name, commit)
    else:
        raise MiyabiError(
            Code.CONFLICT,
            f"Your branch {name} has commits that the latest attempt lacks",
            suggestion=f"Rename it with `git branch -m {name} NEW`, or merge {commit[:10]} into it.",
        )
    if not switched.ok:
        suggestion = "Commit or stash your changes, then run the command again."
        raise MiyabiError(
            Code.GIT_ERROR, f"git could not switch to {name}: {switched.err.strip()}", suggestion=suggestion
        )
    git("config", key, commit)
