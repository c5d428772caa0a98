"""`prove --hook`: hand an agent that is about to stop the findings on its change.

Claude Code, Codex and Gemini CLI each send an event as JSON on stdin, and read a decision from stdout.
Cursor runs the hooks of Claude Code, with its own spelling of the event.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
_FOLDER_IN_TRANSCRIPT = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')


class Files(Model):
    """A cheap picture of the working tree: `HEAD`, and a stamp for each path that differs from it."""

    head: str
    dirty: dict[str, int]


class Watch(Model):
    """One session of an agent in one work tree. `branches` are where they were when it began.

    `seen` is how things stood at its last stop there, and `transcript` how long its transcript was then.
    """

    start: Files
    seen: Files | None
    refusals: int = 0
    branches: tuple[str, ...] = ()
    transcript: int = 0


@dataclass(frozen=True)
class _Event:
    agent: str
    given: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.given.get("hook_event_name")).lower()

    @cached_property
    def transcript(self) -> bytes:
        with suppress(OSError):
            return Path(str(self.given.get("transcript_path"))).read_bytes()
        return b""

    def folders_since(self, length: int) -> set[Path]:
        """Claude Code notes its folder with each message."""
        spelled = set(_FOLDER_IN_TRANSCRIPT.findall(self.transcript, length))
        return {Path(json.loads(folder)).resolve() for folder in spelled}

    def watch_file(self, session: Session, root: Path) -> Path:
        key = [self.agent, self.given.get("conversation_id") or self.given.get("session_id"), str(root)]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        return cache_folder(session.checkout.git_dir, session.host.env) / "sessions" / name


def answer(session: Session, agent: str) -> dict[str, Any]:
    """A fault of ours or of the machine is shown to the user, and never keeps the agent from stopping."""
    try:
        return _answer(session, _Event(agent, _read_event(session)))
    except Exception as error:
        return {"systemMessage": printable(f"Miyabi could not judge the change: {explain(error).message}")}


def _answer(session: Session, event: _Event) -> dict[str, Any]:
    if event.given.get("status") == "aborted":
        return {}  # The user has stopped Cursor.
    answers = []
    for here in _repositories(session, event):
        roots = _work_trees(here)
        watches = {root: _load(event.watch_file(here, root)) for root in roots}
        first = next(filter(None, watches.values()), None)
        if event.name == "sessionstart":
            # It also comes when a session is resumed or compacted, which is no new start.
            if first is None:
                _begin(here, event, roots)
            continue
        for root, watch in watches.items():
            folders = event.folders_since(watch.transcript if watch else 0)
            # Another agent, or the user, may be at work in the rest.
            if root == here.checkout.root or root in (_holder(folder, roots) for folder in folders):
                tree = here.at(root)
                answers.append(_judge(tree, event, watch or _entered(tree, first), roots))
    return max(answers, key=lambda said: ("decision" in said, bool(said)), default={})


def _repositories(session: Session, event: _Event) -> Iterator[Session]:
    """That of the agent's folder, and that of its project, which it may have left. Each comes once."""
    given = [event.given.get("cwd"), *(event.given.get("workspace_roots") or ())]
    # The variable may also be inherited from a Claude Code that has started another agent.
    given += [session.host.env.get("CLAUDE_PROJECT_DIR")] * (event.agent == "claude")
    folders = [Path(one) for one in given if isinstance(one, str) and one and Path(one).is_dir()]
    known = set()
    for here in [session] if session.options.cwd or not folders else map(session.at, folders):
        try:
            git_dir = here.checkout.git_dir
        except MiyabiError as error:
            if error.code is not Code.NO_GIT_REPOSITORY:
                raise
            continue
        if git_dir not in known and _head(here):
            known.add(git_dir)
            yield here


def _work_trees(session: Session) -> list[Path]:
    rows = session.git.paths("worktree", "list", "--porcelain", "-z")
    listed = [Path(row.removeprefix("worktree ")).resolve() for row in rows if row.startswith("worktree ")]
    others = [root for root in listed if (root / ".git").exists() and _head(session.at(root))]
    return list(dict.fromkeys([session.checkout.root, *others]))


def _holder(folder: Path, roots: list[Path]) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if parent in roots), None)


def _begin(session: Session, event: _Event, roots: list[Path]) -> None:
    found = {root: _look(session.at(root), roots) for root in roots}
    branches = (*_tips(session, "refs/heads", "refs/remotes"), *(now.head for now in found.values()))
    for root, now in found.items():
        watch = Watch(start=now, seen=now, branches=branches, transcript=len(event.transcript))
        _save(event.watch_file(session, root), watch)


def _entered(session: Session, first: Watch | None) -> Watch:
    """For a work tree that was not there at the start, whose new commits are therefore the agent's."""
    start = Files(head=_base(session, first) if first else _head(session), dirty={})
    return Watch(start=start, seen=start, branches=first.branches if first else ())


def _judge(session: Session, event: _Event, watch: Watch, roots: list[Path]) -> dict[str, Any]:
    root, cancel = session.checkout.root, session.host.cancel
    path, now = event.watch_file(session, root), _look(session, roots)
    stopped = watch.but(seen=now, refusals=0, transcript=len(event.transcript))
    # Stored first, so that a judgement which the agent cuts off is not begun again at every stop.
    _save(path, stopped)
    if now == watch.seen:
        return {"systemMessage": "Miyabi: the change is still not proven."} if watch.refusals else {}
    # Settings that the user has yet to commit, this hook's among them, are not the agent's work.
    theirs = [
        name for name, stamp in watch.start.dirty.items() if name[0] == "." and now.dirty.get(name) == stamp
    ]
    verdict = miyabi_gate.prove(
        root,
        session.host.env,
        base=_base(session, watch),
        leave_out=theirs + _nested(root, roots),
        cancel=cancel,
    )
    if verdict.files == 0 and verdict.findings[0].kind == "empty":
        return {}
    if (verdict.passed and not verdict.mendable) or watch.refusals >= MOST_REFUSALS:
        return {"systemMessage": f"Miyabi: {miyabi_gate.summary(verdict)}"}
    _save(path, stopped.but(refusals=watch.refusals + 1))
    reason = (
        f"Miyabi ran the repository's checks on your change in {root}.\n\n{miyabi_gate.feedback(verdict)}\n\n"
        "If the user asked for exactly this, as for a refactor that needs no new test, say so and stop."
    )
    return {"decision": "deny" if event.agent == "gemini" else "block", "reason": printable(reason)}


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


def _head(session: Session) -> str:
    """Empty before the first commit."""
    return session.git.attempt("rev-parse", "--verify", "--quiet", "HEAD").out.strip()


def _nested(root: Path, roots: list[Path]) -> list[str]:
    """Work trees inside this one, where Claude Code puts them, are no part of its change."""
    return [other.relative_to(root).as_posix() for other in roots if root in other.parents]


def _look(session: Session, roots: list[Path]) -> Files:
    root = session.checkout.root
    rows = session.git.at(root).paths("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    names = {row[3:] for row in rows} - {f"{name}/" for name in _nested(root, roots)}
    # Spelled so that any file name can be stored as JSON.
    return Files(head=_head(session), dirty={printable(name): _stamp(root / name) for name in names})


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
