"""`prove --hook`: hand an agent that is about to stop the findings on its change.

Claude Code, Codex and Gemini CLI each send an event as JSON on stdin, and read a decision from stdout.
"""

import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import miyabi_gate
from miyabi_cli.failures import explain
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Model, printable
from miyabi_workspace import cache_folder

MOST_REFUSALS = 3
_KEPT_SECONDS = 30 * 24 * 3600


class Files(Model):
    """A cheap picture of the working tree: `HEAD`, and a stamp for each path that differs from it."""

    head: str
    dirty: dict[str, int]


class Watch(Model):
    """One session of an agent. `seen` is how things stood at its last stop; `branches` are where they began."""

    start: Files
    seen: Files | None
    refusals: int = 0
    branches: tuple[str, ...] = ()


def answer(session: Session, agent: str) -> dict[str, Any]:
    """A fault of ours or of the machine is shown to the user, and never keeps the agent from stopping."""
    try:
        return _answer(session, agent)
    except Exception as error:
        cause = explain(error)
        if cause.code in (Code.NO_GIT_REPOSITORY, Code.NO_COMMITS):
            return {}
        return {"systemMessage": printable(f"Miyabi could not judge the change: {cause.message}")}


def _answer(session: Session, agent: str) -> dict[str, Any]:
    event = _read_event(session)
    if isinstance(folder := event.get("cwd"), str) and not session.options.cwd and Path(folder).is_dir():
        session = session.at(Path(folder))
    name = hashlib.sha256(json.dumps([agent, event.get("session_id"), str(session.checkout.root)]).encode())
    path = cache_folder(session.checkout.git_dir, session.host.env) / "sessions" / name.hexdigest()[:32]
    now, watch = _look(session), _load(path)
    if event.get("hook_event_name") == "SessionStart":
        # It also comes when a session is resumed or compacted, which is no new start.
        _save(
            path, watch or Watch(start=now, seen=now, branches=_tips(session, "refs/heads", "refs/remotes"))
        )
        return {}
    clean = Files(head=now.head, dirty={})
    watch = watch or Watch(start=clean, seen=clean)
    # Stored first, so that a judgement which the agent cuts off is not begun again at every stop.
    _save(path, watch.but(seen=now, refusals=0))
    if now == watch.seen:
        return {"systemMessage": "Miyabi: the change is still not proven."} if watch.refusals else {}
    # Settings that the user has yet to commit, this hook's among them, are not the agent's work.
    theirs = [
        name for name, stamp in watch.start.dirty.items() if name[0] == "." and now.dirty.get(name) == stamp
    ]
    root, cancel = session.checkout.root, session.host.cancel
    verdict = miyabi_gate.prove(
        root, session.host.env, base=_base(session, watch), leave_out=theirs, cancel=cancel
    )
    if verdict.files == 0 and verdict.findings[0].kind == "empty":
        return {}
    if (verdict.passed and not verdict.mendable) or watch.refusals >= MOST_REFUSALS:
        return {"systemMessage": f"Miyabi: {miyabi_gate.summary(verdict)}"}
    _save(path, watch.but(seen=now, refusals=watch.refusals + 1))
    reason = (
        f"Miyabi ran the repository's checks on your change.\n\n{miyabi_gate.feedback(verdict)}\n\n"
        "If the user asked for exactly this, as for a refactor that needs no new test, say so and stop."
    )
    return {"decision": "deny" if agent == "gemini" else "block", "reason": printable(reason)}


def _base(session: Session, watch: Watch) -> str:
    """`HEAD` as it was, unless the agent has since pulled, or moved to, commits that are other people's."""
    theirs = [watch.start.head, *watch.branches, *_tips(session, "refs/remotes/*/HEAD")]
    return session.git.attempt("merge-base", "HEAD", *theirs).out.strip() or watch.start.head


def _tips(session: Session, *patterns: str) -> tuple[str, ...]:
    latest = ("--sort=-committerdate", "--count=200", "--format=%(objectname)")
    return tuple(session.git("for-each-ref", *latest, *patterns).split())


def _read_event(session: Session) -> dict[str, Any]:
    stdin = session.host.stdin
    event = json.loads(stdin.read() or "{}") if stdin and not stdin.isatty() else None
    if not isinstance(event, dict):
        raise MiyabiError(Code.INVALID_FLAG_VALUE, "--hook reads an agent's event, a JSON object, on stdin")
    return event


def _look(session: Session) -> Files:
    git = session.git.at(session.checkout.root)
    head = git.attempt("rev-parse", "--verify", "HEAD")
    if not head.ok:
        raise MiyabiError(Code.NO_COMMITS, "The repository has no commit")
    rows = git.paths("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    # Spelled so that any file name can be stored as JSON.
    return Files(head=head.out.strip(), dirty={printable(row[3:]): _stamp(git.cwd / row[3:]) for row in rows})


def _stamp(path: Path) -> int:
    return path.lstat().st_ctime_ns if os.path.lexists(path) else 0


def _load(path: Path) -> Watch | None:
    try:
        return Watch.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _save(path: Path, watch: Watch) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        for old in (
            old for old in path.parent.iterdir() if time.time() - old.stat().st_mtime > _KEPT_SECONDS
        ):
            old.unlink(missing_ok=True)
    path.write_text(watch.model_dump_json(), encoding="utf-8")
