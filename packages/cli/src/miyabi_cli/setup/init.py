"""Create a project: its folder, its repository on the forge and a first push, then as `install`.

A note in the new git directory says that the folder is ours and how far we got, so the command can be repeated.
"""

import re
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from miyabi_cli.forges import Location, connect, locate_new
from miyabi_cli.pack import files
from miyabi_cli.session import Session
from miyabi_cli.setup.install import Installation, describe, install, plan_files
from miyabi_contract import Code, Event, MiyabiError, Model, Planned
from miyabi_github import Forge, ForgeKind, Repository, write_once
from miyabi_github.labels import LABELS
from miyabi_process import Git
from miyabi_workspace import Mirror, RefUpdate

# What GitHub and Gitea both accept unchanged, less what a shell would take for a flag or hide.
_NAME = re.compile(r"[A-Za-z0-9_][\w.-]{0,99}(?<!\.)(?<!\.git)(?<!\.wiki)", re.ASCII)
_NOTE = ".git/miyabi-init.json"
_BRANCH = "main"


class _Note(Model):
    format: int = 1
    forge: ForgeKind
    api_url: str
    repository: str
    pushed: bool = False


def init(
    session: Session, name: str, kind: ForgeKind | None, private: bool, clients: Collection[str]
) -> Installation:
    if not _NAME.fullmatch(name):
        hint = (
            "Use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or a digit."
        )
        raise MiyabiError(
            Code.INVALID_ARGUMENT, f"`{name}` cannot name a repository", suggestion=hint, param="NAME"
        )
    root = session.cwd / name
    earlier = _read_note(root)
    if earlier is None and (root.exists() or root.is_symlink()):
        raise _taken(root)
    location = locate_new(session, name, kind or (earlier.forge if earlier else None))
    # The token is tried before anything is made, so a wrong one leaves nothing behind.
    forge = None if location.kind == "local" else connect(session, location)
    owner = location.owner or (forge.viewer().login if forge else "")
    # The new remote will name the repository, so the configuration need not.
    location = replace(location, owner=owner, source="remote")
    note = _Note(forge=location.kind, api_url=location.api_url, repository=f"{owner}/{location.name}")
    if earlier and earlier.but(pushed=False) != note:
        raise _taken(root)
    existing = _find(forge) if forge else None
    if existing and not earlier:
        hint = "Choose another name, or clone it and run `miyabi install` there."
        raise MiyabiError(Code.CONFLICT, f"{existing.url} already exists", suggestion=hint, param="NAME")
    if existing and private and not existing.private:
        hint = "Make it private on the forge, or leave --private out."
        raise MiyabiError(Code.CONFLICT, f"{existing.url} already exists and is public", suggestion=hint)
    if earlier is None and not _create_folder(session, root, note):
        return _rehearse(session, root, location, forge, private, clients)
    inside = session.at(root)
    if forge and not (existing and earlier and earlier.pushed):
        repository = existing or _create_repository(session, forge, private)
        if _push(inside, forge, repository):
            _write_note(root, note.but(pushed=True))
    if forge and not existing and session.writes.dry_run:
        return _rehearse_install(session, root, location, repository, clients)
    return install(inside, location, forge or connect(inside, location), clients)


def _create_folder(session: Session, root: Path, note: _Note) -> bool:
    """The folder appears whole, with its note and first commit, or not at all."""
    if not session.writes.allow(
        Planned(kind="command", path=str(root), summary="git init, and a first commit")
    ):
        return False
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".miyabi-") as scratch:
        draft = Path(scratch, root.name)
        session.git("init", "--quiet", f"--initial-branch={_BRANCH}", str(draft))
        (draft / "README.md").write_text(f"# {root.name}\n", encoding="utf-8")
        git = _with_identity(session.git.at(draft))
        git("add", "--force", "README.md")
        git("commit", "--quiet", "--message", "Start the project")
        _write_note(draft, note)
        draft.rename(root)
    return True


def _with_identity(git: Git) -> Git:
    if git.attempt("var", "GIT_AUTHOR_IDENT").ok and git.attempt("var", "GIT_COMMITTER_IDENT").ok:
        return git
    return git.with_settings({"user.name": "Miyabi", "user.email": "miyabi@localhost"})


def _create_repository(session: Session, forge: Forge, private: bool) -> Repository:
    session.emit(Event(event="step", message="Creating the repository"))
    return write_once(
        lambda: forge.create_repository(private=private),
        forge.repository,
        suggestion="Run the same `miyabi init` again: it looks for the repository before creating it.",
    )


def _push(session: Session, forge: Forge, repository: Repository) -> bool:
    git, remote, branch = session.git, forge.remote(), repository.default_branch or _BRANCH
    ref, commit = f"refs/heads/{branch}", git("rev-parse", "HEAD")
    # The new checkout pushes as the mirror does: only onto the ref it expects, reading back a lost reply.
    pusher = Mirror(session.checkout.git_dir, git, remote, session.writes)
    there = None if session.writes.dry_run else pusher.remote_refs(ref).get(ref)
    if not (pusher.is_ancestor(there, commit) if there else pusher.push([RefUpdate(ref, None, commit)])):
        hint = "Clone it and run `miyabi install` there."
        raise MiyabiError(Code.CONFLICT, f"{repository.url} already has other commits", suggestion=hint)
    if session.writes.dry_run:
        return False
    git("branch", "--move", branch)
    git("config", "remote.origin.url", remote.url)
    git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    git("update-ref", f"refs/remotes/origin/{branch}", there or commit)
    git("branch", "--quiet", f"--set-upstream-to=origin/{branch}")
    return True


def _rehearse(
    session: Session,
    root: Path,
    location: Location,
    forge: Forge | None,
    private: bool,
    clients: Collection[str],
) -> Installation:
    """The dry run of a new project, which has no checkout to look at."""
    if forge:
        repository = forge.create_repository(private=private)
        session.writes.allow(Planned(kind="push", path=f"refs/heads/{_BRANCH}"))
    else:
        repository = Repository(
            owner="local", name=root.name, url=root.as_uri(), default_branch=_BRANCH, private=True
        )
    return _rehearse_install(session, root, location, repository, clients)


def _rehearse_install(
    session: Session, root: Path, location: Location, repository: Repository, clients: Collection[str]
) -> Installation:
    """A repository that does not exist yet cannot be asked for its labels."""
    path = f"/repos/{location.owner}/{location.name}/labels"
    for label in LABELS:
        session.writes.allow(Planned(kind="request", method="POST", path=path, body=label.model_dump()))
    changes = plan_files(session, root, location, clients)
    files.apply(changes, session.writes)
    return describe(root, location, repository, [label.name for label in LABELS], changes)


def _find(forge: Forge) -> Repository | None:
    try:
        return forge.repository()
    except MiyabiError as error:
        if error.code is Code.REPOSITORY_NOT_FOUND:
            return None
        raise


def _read_note(root: Path) -> _Note | None:
    try:
        return _Note.model_validate_json((root / _NOTE).read_bytes())
    except (OSError, ValueError):
        return None


def _write_note(root: Path, note: _Note) -> None:
    draft = (root / _NOTE).with_suffix(".new")
    draft.write_text(note.model_dump_json(), encoding="utf-8")
    draft.replace(root / _NOTE)


def _taken(root: Path) -> MiyabiError:
    hint = "Choose another name, or run `miyabi install` inside it."
    return MiyabiError(Code.DIRECTORY_EXISTS, f"{root} already exists", suggestion=hint, param="NAME")
