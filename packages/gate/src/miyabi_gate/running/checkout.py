"""The one checkout of a judgement, which becomes each tree in turn and is set up for it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from miyabi_contract import Code, MiyabiError, counted
from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems.results.cases import Case
from miyabi_ecosystems.results.files import read_file
from miyabi_ecosystems.suites.tools import TOOLS
from miyabi_gate.changes.diff import Entry
from miyabi_gate.commands import Check, Checks, resolve_checks
from miyabi_gate.context import Gate
from miyabi_gate.running.caches import Caches
from miyabi_gate.running.installs import install_key, is_tool_cache, read_products
from miyabi_gate.running.run import Run
from miyabi_gate.running.shell import apart_from_user, run_check
from miyabi_gate.running.store import key_of, make_folder
from miyabi_gate.running.turns import one_at_a_time
from miyabi_process import GitError
from miyabi_workspace import (
    IN_USE,
    FolderClaim,
    Runner,
    Snapshot,
    Workspace,
    check_out,
    fetch_lfs,
    fetch_submodules,
    lend_slot,
    other_slots,
    remove_tree,
    reopen,
    unhidden,
)

_INSTALLS_KEPT = 2
_LONGEST_FILE = 100_000_000
# Tests that commit count on an author. In the system's settings, it yields to any other.
_GIT_IDENTITY = b"[user]\nname = Miyabi\nemail = miyabi@localhost\n"


@dataclass(frozen=True)
class View:
    """A commit with some files of another laid over it. `label` completes "Running test on ...".

    It has the dependencies that the commit `installed_for` asks for, if that is given. A `watched` one has probes.
    """

    label: str = field(compare=False)
    commit: str
    overlay: tuple[Entry, ...] = ()
    installed_for: str | None = None
    watched: bool = False


class SetupFailedError(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass
class Checkout:
    """`base` is the commit that is trusted: only what its commands make outlives the judgement."""

    gate: Gate
    workspace: Workspace
    base: View
    checks: Checks
    caches: Caches
    claim: FolderClaim
    # The candidate, where it brought the commands: the base may not be able to install what they need.
    adopted: View | None = None
    baselines: dict[str, Run] = field(default_factory=dict)
    # The view that the files are known to be, and the untracked paths that stand beside them.
    _untouched: View | None = None
    _beside: tuple[str, ...] = ()
    # The change's installations that can be used again after the base has run, within this judgement.
    _standalone: set[Path] = field(default_factory=set)
    _keys: dict[tuple[str, tuple[Check, ...]], str] = field(default_factory=dict)
    _trees: dict[str, str] = field(default_factory=dict)
    _started: float = field(default_factory=time.monotonic)

    @property
    def runner(self) -> Runner:
        runner = apart_from_user(self.gate.runner) if self.checks.setups else self.gate.runner
        variables = self.caches.variables(self.gate.config.checks.env)
        return replace(
            runner, extra_env=variables, extra_writable=(self.caches.folder,), locks=(self.claim.lock,)
        )

    @property
    def probe_log(self) -> Path:
        """At a path that recurs, since it is compiled into the probes."""
        return self.caches.folder / "probes.log"

    def tree_of(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.gate.mirror.git("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def look(self, view: View, keep: tuple[str, ...] = ()) -> Path:
        """The files of `view`, not set up."""
        if view != self._untouched or not set(self._beside) <= set(keep):
            overlay = [(entry.mode, entry.blob, entry.path) for entry in view.overlay]
            self.workspace.restore(view.commit, overlay, keep + self.caches.builds)
        self._untouched, self._beside = view, keep
        return self.workspace.path

    def run_all(self, view: View, checks: tuple[Check, ...]) -> dict[Check, Run]:
        """One after the other in the same tree, as CI would run them."""
        self.set_up(view)
        runs = {check: self._run(check, view) for check in checks}
        self._keep_if_trusted(view)
        return runs

    def run(
        self, view: View, check: Check, only: Mapping[str, Case] | None = None, timeout: float | None = None
    ) -> Run:
        """A tree that cannot be set up fails the check, with no test run."""
        try:
            self.set_up(view)
        except SetupFailedError as error:
            return error.run.but(ran=None, named=frozenset())
        run = self._run(check, view, only, timeout)
        self._keep_if_trusted(view)
        return run

    def set_up(self, view: View) -> None:
        """Leave the files of `view`, their dependencies, and nothing that an earlier run did to either."""
        if self._is_trusted(view):
            self.clean_caches()
        if not self.checks.setups:
            self.look(view)
            return
        origin = self.adopted or View(view.label, view.installed_for or view.commit)
        if not self.adopted and self.install_key(origin.commit) == self.install_key(self.base.commit):
            origin = self.base
        install = self._installation(origin)
        if install.names is not None:
            self.look(view, install.names)
        if not install.restore():
            if self._obtain(origin) and view == origin:
                return
            self.look(view, install.names or ())
        if (install.store / "builds").exists():
            self._build(view)

    def clean_caches(self) -> None:
        if self.caches.soiled:
            # Installations may lean on the caches, as those without a folder of packages do.
            for store in set(self._store("unkept").glob("*")) - self._standalone:
                remove_tree(store)
            if not self.caches.clean(self.gate.runner.env):
                remove_tree(self._store("installs"))

    def soil(self) -> None:
        """Untrusted code is about to run here."""
        self._untouched, self.caches.soiled = None, True

    def _obtain(self, origin: View) -> bool:
        """Install for `origin`, or take what another worker has installed. True if the set-up ran here."""
        if not self._is_trusted(origin):
            self._install(origin)
            return True
        with one_at_a_time(
            self.gate.cache, "setup", self.install_key(origin.commit), self.gate.runner.cancel
        ):
            borrowed = any(map(self._take_over, other_slots(self.caches.slot)))
            if not borrowed:
                self._install(origin)
                return True
        self.clean_caches()
        self.look(origin)
        if self._installation(origin).restore():
            self._untouched = None
            return False
        self._install(origin)
        return True

    def _take_over(self, slot: Path) -> bool:
        ours = self._installation(self.base)
        theirs = Snapshot(slot / "tree", slot / ours.store.relative_to(self.caches.slot))
        if not theirs.store.is_dir():
            return False
        # Older installations lean on the caches that are about to be replaced.
        remove_tree(self._store("installs"))
        if not (self.caches.take_over(slot) and ours.take_over(theirs, (slot, self.caches.slot), bool)):
            return False
        if (theirs.store / "builds").exists():
            (ours.store / "builds").touch()
        return True

    def _install(self, origin: View) -> None:
        if self._is_trusted(origin):
            self.clean_caches()
        self.look(origin)
        self._run_setups(origin)
        products, install = read_products(self.workspace, self.caches.builds), self._installation(origin)
        older = sorted(install.store.parent.glob("*"), key=lambda path: path.stat().st_mtime)
        for path in [install.store, *(older[: 1 - _INSTALLS_KEPT] if self._is_trusted(origin) else [])]:
            remove_tree(path)
        if self._is_trusted(origin):
            self.caches.keep()
        install.store.mkdir(parents=True)
        install.save(products.installed)
        if not self._leans_on_caches(products.installed):
            self._standalone.add(install.store)
        # An operator's command that leaves nothing here has done its work somewhere that we cannot keep.
        if products.built or (
            not products.installed and any(s.source == FILE_NAME for s in self.checks.setups)
        ):
            (install.store / "builds").touch()
            self._built(origin).save(products.built)

    def _leans_on_caches(self, installed: tuple[str, ...]) -> bool:
        """As one does whose files at the top point there. An operator's command may have put anything there."""
        if not installed or any(setup.source == FILE_NAME for setup in self.checks.setups):
            return True
        tops = [self.workspace.path / name for name in installed]
        paths = (path for top in tops for path in (top, *top.glob("*")) if path.is_file())
        mention = f"/{self.caches.folder.name}/".encode()
        return any(mention in (read_file(path, _LONGEST_FILE) or b"") for path in paths)

    def _build(self, view: View) -> None:
        """The set-up makes something of the source, so it runs once for every tree."""
        built = self._built(view)
        self._untouched = None
        if not (built.names and built.restore()):
            self._run_setups(view)
            built.save(read_products(self.workspace, self.caches.builds).built)

    def _run_setups(self, view: View) -> None:
        for setup in self.checks.setups:
            if (run := self._run(setup, view)).ok:
                continue
            if not self._is_trusted(view):
                raise SetupFailedError(run)
            how = "timed out" if run.outcome == "timed-out" else "fails"
            fix = (
                "list the suites that can run here under [[checks.suites]]"
                if setup.suite
                else 'set checks.setup ("" for none)'
            )
            # Where a log was written says nothing of the cause.
            said = (line for line in reversed(run.output.splitlines()) if not line.endswith(".log"))
            last = next(said, "").strip()
            raise MiyabiError(
                Code.INVALID_CONFIG,
                f"The set-up (from {setup.source}) {how} on {view.commit[:12]}, before any change"
                + (f": {last[:300].removesuffix('.')}" if last else ""),
                suggestion=f"Make it work in a fresh clone, or {fix} in {FILE_NAME}. "
                "`miyabi doctor --checks` tries it.",
                param="checks.setup",
                details={"command": setup.command, "output": run.output},
            )

    def _run(
        self, check: Check, view: View, only: Mapping[str, Case] | None = None, timeout: float | None = None
    ) -> Run:
        config = self.gate.config.checks
        files = {case.file for case in (only or {}).values() if case.whole_file}
        what = (
            check.name
            if only is None
            else counted(len(files), "test file")
            if files
            else counted(len(only), "test")
        )
        suite = f" of {check.suite}" if check.suite else ""
        self.gate.report(
            f"Running {what}{suite} on {view.label} ({time.monotonic() - self._started:.0f} s in)"
        )
        self._untouched = None
        if not self._is_trusted(view):
            self.soil()
        seconds = min(timeout or config.timeout, config.timeout)
        run = run_check(
            self._with_git_identity(self.runner),
            check,
            self.workspace.path,
            pass_env=config.env,
            timeout=seconds,
            only=only,
            log=self.probe_log if view.watched else None,
        )
        self.claim.check()
        return run

    def _with_git_identity(self, runner: Runner) -> Runner:
        settings = self.caches.slot / "identity" / "gitconfig"
        remove_tree(settings.parent)
        settings.parent.mkdir()
        system = b"" if runner.env.get("GIT_CONFIG_NOSYSTEM") else b"[include]\npath = /etc/gitconfig\n"
        settings.write_bytes(_GIT_IDENTITY + system)
        variables = {"GIT_CONFIG_SYSTEM": str(settings), "GIT_CONFIG_NOSYSTEM": "0"}
        return replace(
            runner,
            extra_env={**variables, **runner.extra_env},
            extra_writable=(*runner.extra_writable, settings.parent),
        )

    def _keep_if_trusted(self, view: View) -> None:
        if self._is_trusted(view):
            self.caches.keep()
            if self.checks.setups:
                self._installation(view).restore(adopt=is_tool_cache)

    def _is_trusted(self, view: View) -> bool:
        return view == self.base and not self.adopted

    def _installation(self, origin: View) -> Snapshot:
        place = "installs" if self._is_trusted(origin) else "unkept"
        return Snapshot(self.workspace.path, self._store(place) / self.install_key(origin.commit))

    def _built(self, view: View) -> Snapshot:
        key = key_of(view.commit, [(entry.path, entry.blob) for entry in view.overlay], view.installed_for)
        return Snapshot(self.workspace.path, self._store("unkept") / f"built-{key}")

    def _store(self, name: str) -> Path:
        return self.caches.slot / "kept" / name

    def install_key(self, commit: str) -> str:
        if (commit, self.checks.setups) not in self._keys:
            self._keys[commit, self.checks.setups] = install_key(self.gate, self.checks, commit)
        return self._keys[commit, self.checks.setups]


@contextmanager
def open_checkout(gate: Gate, base: View) -> Iterator[Checkout]:
    """The base decides the commands, and where submodules come from."""
    for failure in filter(
        None, [*fetch_submodules(gate.mirror, base.commit), fetch_lfs(gate.mirror, base.commit)]
    ):
        gate.report(failure)
    home = make_folder(make_folder(gate.cache.resolve()) / "gate")
    with lend_slot(unhidden(home) if gate.runner.is_built_in else home) as claim:
        slot = claim.folder
        kept = _kept_folders(slot)
        workspace = _reused(gate, base, slot, kept) or _new(gate, base, slot)
        checks = with_tools_outside(resolve_checks(gate.config.checks, workspace.path, gate.proposed))
        caches = Caches(slot, checks.build_folders)
        beside = tuple(name for name in kept if name not in caches.builds)
        checkout = Checkout(gate, workspace, base, checks, caches, claim, _untouched=base, _beside=beside)
        checkout.clean_caches()
        yield checkout


def with_tools_outside(checks: Checks) -> Checks:
    """Interpreters and package managers go among the caches, where no linter or test runner comes upon them."""
    outside = "../caches/tools"

    def moved(check: Check) -> Check:
        folders = tuple(folder.replace(TOOLS, outside) for folder in check.bin)
        return replace(check, command=check.command.replace(f"{TOOLS}/", f"{outside}/"), bin=folders)

    return replace(checks, setups=tuple(map(moved, checks.setups)), checks=tuple(map(moved, checks.checks)))


def _kept_folders(slot: Path) -> tuple[str, ...]:
    """Left in place, since mending one is quicker than copying it. No check runs before that is done."""
    stores = [slot / "kept" / "caches", *slot.glob("kept/installs/*")]
    names = {name.removeprefix("tree/") for store in stores for name in Snapshot(slot, store).names or ()}
    return tuple(name for name in names if name != "caches" and (slot / "tree" / name).is_dir())


def _reused(gate: Gate, base: View, slot: Path, kept: tuple[str, ...]) -> Workspace | None:
    if (slot / "tree").is_dir() and (slot / "index").is_file():
        with suppress(GitError, OSError):
            workspace = reopen(gate.mirror, slot)
            workspace.restore(base.commit, keep=kept)
            return workspace
    return None


def _new(gate: Gate, base: View, slot: Path) -> Workspace:
    for path in slot.iterdir():
        if path.name not in ("kept", "caches", IN_USE) and not path.name.startswith("format-"):
            remove_tree(path)
    return check_out(gate.mirror, base.commit, slot)
