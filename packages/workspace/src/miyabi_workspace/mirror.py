"""The private bare repository from which we fetch, commit and push. Deleting it loses nothing."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from miyabi_contract import Code, MiyabiError, Planned, Writes
from miyabi_process import Completed, Git, GitRemote

_CAUSES = (
    (Code.AUTH_INVALID_TOKEN, r"Authentication failed|could not read Username|error: 401"),
    (Code.AUTH_INSUFFICIENT_PERMISSIONS, r"error: 403|[Pp]ermission.* denied|hook declined"),
    (Code.NETWORK_ERROR, r"unable to access|RPC failed|hung up|Could not resolve|unexpected disconnect"),
)
_NO_HOOKS = f"--receive-pack=git -c core.hooksPath={os.devnull} -c receive.autogc=false receive-pack"


@dataclass(frozen=True)
class RefUpdate:
    """Move `ref` from `old` to `new`. None stands for a ref that does not exist."""

    ref: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Mirror:
    """`git` runs in the mirror under the user's configuration, which transports and signing need."""

    path: Path
    git: Git
    remote: GitRemote
    writes: Writes
    checkout: Git | None = None

    @property
    def modules(self) -> Path:
        """Where the user's checkout keeps its submodules."""
        git = self.checkout or self.git
        return Path(git("rev-parse", "--path-format=absolute", "--git-path", "modules"))

    def remote_refs(self, *patterns: str) -> dict[str, str]:
        result = self.online.attempt("ls-remote", "--refs", self.remote.url, *patterns)
        if not result.ok:
            raise _failure("read the remote", result)
        return {ref: sha for sha, ref in (line.split("\t") for line in result.out.splitlines())}

    def head(self, ref: str) -> str | None:
        """The commit that the remote's `ref` holds now, with its history fetched."""
        sha = self.remote_refs(ref).get(ref)
        if sha and not self.has(sha):
            self.fetch(ref)
        return sha

    def has(self, commit: str) -> bool:
        return self.git.attempt("cat-file", "-e", f"{commit}^{{commit}}").ok

    def fetch(self, *refs: str) -> None:
        specs = [f"+{ref}:{ref}" for ref in refs]
        # Tags come with branches, since builds derive versions from them.
        specs += ["+refs/tags/*:refs/tags/*"] if any(ref.startswith("refs/heads/") for ref in refs) else []
        with FileLock(self.path / "fetch.lock"):
            result = self.online.attempt(
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--update-shallow",
                self.remote.url,
                *specs,
            )
        if not result.ok:
            raise _failure("fetch", result)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", older, newer).ok

    def push(self, updates: Sequence[RefUpdate]) -> bool:
        """Make all the updates or none. False means that some ref was not where we expected it."""
        planned = Planned(kind="push", path=" ".join(update.ref for update in updates))
        if planned in self.writes.planned or not self.writes.allow(planned):
            return True
        result = self.online.attempt(
            *("push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
            *([_NO_HOOKS] if Path(self.remote.url).is_absolute() else []),
            *(f"--force-with-lease={update.ref}:{update.old or ''}" for update in updates),
            self.remote.url,
            *(f"{update.new or ''}:{update.ref}" for update in updates),
        )
        if result.ok:
            return True
        # A lost reply, a lost race and a refusal all read alike, so the refs are asked instead.
        now = {update.ref: self.head(update.ref) for update in updates}
        if all(self._took_effect(update, now[update.ref]) for update in updates):
            return True
        if any(now[update.ref] != update.old for update in updates):
            return False
        raise _failure("push", result)

    def _took_effect(self, update: RefUpdate, now: str | None) -> bool:
        return now == update.new or bool(now and update.new and self.is_ancestor(update.new, now))

    @property
    def online(self) -> Git:
        return self.git.with_settings(self.remote.settings)


def open_mirror(path: Path, checkout: Git, remote: GitRemote, writes: Writes) -> Mirror:
    """The mirror at `path`, seeded from the user's checkout the first time."""
    if not path.exists():
        _create(path, checkout)
    # Release 0.1 listed litter here, which hid new files in a project's own `coverage/`.
    (path / "info" / "exclude").unlink(missing_ok=True)
    return Mirror(path, checkout.at(path).with_env(GIT_DIR=str(path)), remote, writes, checkout)


def _create(path: Path, checkout: Git) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=path.parent))
    try:
        # A local clone links the objects, at next to no cost. A shallow or partial checkout would pass
        # its gaps on, so then the mirror starts empty and fetches.
        shallow, object_format = checkout(
            "rev-parse", "--is-shallow-repository", "--show-object-format"
        ).split()
        if shallow == "true" or checkout.attempt("config", "--get-regexp", r"\.promisor$").ok:
            checkout(
                "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", str(draft)
            )
        else:
            checkout("clone", "--quiet", "--bare", "--template=", str(checkout.cwd), str(draft))
        draft.rename(path)
    except OSError:
        if not path.exists():  # Otherwise another worker made it first.
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _failure(action: str, result: Completed) -> MiyabiError:
    said = "timed out" if result.timed_out else result.err.strip()
    causes = (code for code, pattern in _CAUSES if re.search(pattern, said))
    code = Code.NETWORK_ERROR if result.timed_out else next(causes, Code.GIT_ERROR)
    return MiyabiError(code, f"git could not {action}: {said}")
