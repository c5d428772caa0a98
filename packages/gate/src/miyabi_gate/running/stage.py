"""The one checkout of a judgement, which becomes each tree in turn and is set up for it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from miyabi_contract import Code, MiyabiError
from miyabi_gate.bench import Bench
from miyabi_gate.changes.diff import Entry, list_tree
from miyabi_gate.changes.paths import decides_setup, is_lockfile
from miyabi_gate.commands import Check, Checks, resolve_checks
from miyabi_gate.running import store
from miyabi_gate.running.run import Run
from miyabi_gate.running.shell import run_check
from miyabi_gate.verdict import CheckResult
from miyabi_workspace import Workspace, check_out, remove_tree

# What a set-up makes without reading the source. `_version.py` comes from git's tags.
_DEPENDENCIES = re.compile(
    r"(^|/)(\.?venv|node_modules|\.yarn|\.pnp\.[\w.]+|\.bundle|[^/]+\.egg-info|_version\.py)(/|$)"
)


@dataclass(frozen=True)
class View:
    """A commit with some files of another laid over it. `label` completes "Running test on ..."."""

    label: str
    commit: str
    overlay: tuple[Entry, ...] = ()


class SetupFailedError(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass
class Stage:
    """`base` is the commit that is trusted: only its set-up and its results outlive the judgement."""

    bench: Bench
    workspace: Workspace
    base: View
    checks: Checks
    # The candidate, where it brought the commands: the base may not be able to install what they need.
    adopted: View | None = None
    _fresh: View | None = None
    _keys: dict[str, str] = field(default_factory=dict)
    _installed: tuple[Path, int] | None = None

    def look(self, view: View, keep: tuple[str, ...] = ()) -> Path:
        """The files of `view`, not set up."""
        if view != self._fresh:
            overlay = [(entry.mode, entry.blob, entry.path) for entry in view.overlay]
            # cargo goes by modification times, and would otherwise compile every dependency for each run.
            builds = ("target",) if "Cargo.toml" in self.checks.lockfiles else ()
            self.workspace.restore(view.commit, overlay, keep + builds)
        self._fresh = view
        return self.workspace.path

    def run_all(self, view: View, checks: tuple[Check, ...]) -> dict[Check, Run]:
        self._set_up(view)
        return {check: self._run(check, view) for check in checks}

    def run(self, view: View, check: Check) -> Run:
        """A tree that cannot be set up fails the check."""
        try:
            return self.run_all(view, (check,))[check]
        except SetupFailedError as error:
            return error.run.but(not_loaded=True)

    def baseline(self, check: Check) -> Run:
        env, config = self.bench.runner.env, self.bench.config.checks
        key = store.key_of(
            [self.base.commit, check.command, self.checks.setup and self.checks.setup.command],
            [self.bench.runner.sandbox.name, *(env.get(name) for name in ("PATH", *config.env))],
        )
        folder = self.bench.cache / "gate" / "results"
        if (run := store.load_run(folder, key)) is None:
            run = self.run(self.base, check)
            # Where nothing passes the fault may be the machine's, and be mended by the next time.
            if not self.adopted and run.outcome != "timed-out" and (run.ok or run.result().passed):
                store.save_run(folder, key, run)
        return run

    def _run(self, check: Check, view: View) -> Run:
        self.bench.report(f"Running {check.name} on {view.label}")
        self._fresh = None
        return run_check(self.bench, check, self.workspace.path)

    def _set_up(self, view: View) -> None:
        setup, root = self.checks.setup, self.workspace.path
        if setup is None:
            self.look(view)
            return
        origin = self.adopted or View(view.label, view.commit)
        key = self._key(setup, origin.commit)
        trusted = not self.adopted and key == self._key(setup, self.base.commit)
        origin = self.base if trusted else origin
        folder = (self.bench.cache / "gate" / root.parent.name if trusted else root.parent / "installs") / key
        if (install := store.load_install(folder)) is None:
            self.look(origin)
            self._install(setup, origin)
            install = self._products()
            store.save_install(folder, install, root)
            self._installed = (folder, store.fingerprint(root, install.paths))
            if view == origin:
                return
        # What one run did to the dependencies must not decide the next.
        intact = self._installed == (folder, store.fingerprint(root, install.paths))
        self.look(view, install.paths if intact else ())
        if not intact:
            store.copy_paths(install.paths, folder / "files", root)
            self._installed = (folder, store.fingerprint(root, install.paths))
        if not install.complete:
            self._install(setup, view)

    def _install(self, setup: Check, view: View) -> None:
        run = self._run(setup, view)
        if run.ok:
            return
        if view != self.base or self.adopted:
            raise SetupFailedError(run)
        how = "timed out" if run.outcome == "timed-out" else "fails"
        raise MiyabiError(
            Code.INVALID_CONFIG,
            f"The set-up command `{setup.command}` (from {setup.source}) {how} on {view.commit[:12]}, "
            "before any change",
            suggestion='Make it work in a fresh clone, or set checks.setup in .miyabi.toml ("" for none).',
            param="checks.setup",
            details={"output": run.output},
        )

    def _key(self, setup: Check, commit: str) -> str:
        if commit not in self._keys:
            named = {*self.checks.lockfiles, *(word.removeprefix("./") for word in setup.command.split())}
            entries = list_tree(self.bench.mirror.git, commit)
            inputs = [(e.path, e.blob) for e in entries if e.path in named or decides_setup(e.path)]
            runner = self.bench.runner
            self._keys[commit] = store.key_of(
                setup.command, inputs, runner.sandbox.name, runner.env.get("PATH")
            )
        return self._keys[commit]

    def _products(self) -> store.Install:
        root = self.workspace.path
        made = [name for name in self.workspace.untracked() if not name.endswith("__pycache__")]
        kept = tuple(name for name in made if _DEPENDENCIES.search(name) or is_lockfile(name))
        origins = (
            path for name in kept for path in (root / name).glob("lib/*/*/*.dist-info/direct_url.json")
        )
        texts = (path.read_text(errors="replace") for path in origins if path.is_file())
        if any(root.as_uri() in text and not re.search(r'"editable": ?true', text) for text in texts):
            # The environment holds a copy of this tree's code, which would be tested in place of the next's.
            return store.Install(paths=(), complete=False)
        edited = any(
            not is_lockfile(name) for name in self.workspace.git.paths("ls-files", "-z", "--modified")
        )
        return store.Install(paths=kept, complete=bool(kept) and len(kept) == len(made) and not edited)


@contextmanager
def open_stage(bench: Bench, base: View) -> Iterator[Stage]:
    with _slot(bench.cache) as folder:
        workspace = check_out(bench.mirror, base.commit, folder)
        yield Stage(bench, workspace, base, resolve_checks(bench.config.checks, workspace.path), _fresh=base)


@contextmanager
def _slot(cache: Path) -> Iterator[Path]:
    """An empty folder whose path recurs: a virtual environment works only where it was made."""
    (cache / "gate").mkdir(parents=True, exist_ok=True)
    for number in count():
        lock = FileLock(cache / "gate" / f"gate-{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        folder = cache / "work" / f"gate-{number}"
        try:
            remove_tree(folder)
            yield folder
        finally:
            remove_tree(folder)
            lock.release()
        return


def check_commit(bench: Bench, commit: str) -> tuple[CheckResult, ...]:
    """Every check on one commit of the mirror. No checks gives no results, which is not green."""
    with open_stage(bench, View(commit[:12], commit)) as stage:
        runs = stage.run_all(stage.base, stage.checks.checks)
    return tuple(
        CheckResult(name=check.name, command=check.command, passed=run.ok, output=run.output)
        for check, run in runs.items()
    )
