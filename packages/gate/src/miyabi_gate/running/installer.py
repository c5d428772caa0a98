"""Give a tree its dependencies: run the set-up once, keep what it made, and put that back."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems.results.files import read_file
from miyabi_gate.commands import Check
from miyabi_gate.running.installs import install_key, is_tool_cache, read_products
from miyabi_gate.running.run import Run
from miyabi_gate.running.store import key_of
from miyabi_gate.running.turns import one_at_a_time
from miyabi_gate.running.worktree import View, Worktree
from miyabi_workspace import Snapshot, other_slots, remove_tree

# Each set of suites that a change needs has its own.
_INSTALLS_KEPT = 4
_LONGEST_FILE = 100_000_000
# pnpm, Yarn and npm give the cause first, and then advice. Other programs end with it.
_CAUSE = re.compile(r"\bERR_[A-Z]|^error \S|^npm (?:error|ERR!) (?!code |errno |syscall |path |command )\S")
# Where a log was written, a stack's frame and an empty line say nothing of the cause.
_NO_CAUSE = re.compile(r"\.log$|^\s+at \S|^\s*$")


class SetupFailedError(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass
class Installer:
    tree: Worktree
    run: Callable[[Check, View], Run]
    # The change's installations that can be used again after the base has run, within this judgement.
    _standalone: set[Path] = field(default_factory=set)
    _keys: dict[tuple[str, tuple[Check, ...]], str] = field(default_factory=dict)

    def set_up(self, view: View) -> None:
        """Leave the files of `view`, their dependencies, and nothing that an earlier run did to either."""
        if self.tree.is_trusted(view):
            self.clean_caches()
        if not self.tree.checks.setups:
            self.tree.look(view)
            return
        origin = self.tree.adopted or View(view.label, view.installed_for or view.commit)
        if not self.tree.adopted and self.install_key(origin.commit) == self.install_key(
            self.tree.base.commit
        ):
            origin = self.tree.base
        install = self._installation(origin)
        if install.names is not None:
            self.tree.look(view, install.names)
        if not install.restore():
            if self._obtain(origin) and view == origin:
                return
            self.tree.look(view, install.names or ())
        if (install.store / "builds").exists():
            self._build(view)

    def clean_caches(self) -> None:
        if self.tree.caches.dirty:
            # Installations may lean on the caches, as those without a folder of packages do.
            for store in set(self._store("unkept").glob("*")) - self._standalone:
                remove_tree(store)
            if not self.tree.caches.clean(self.tree.gate.runner.env):
                remove_tree(self._store("installs"))

    def _obtain(self, origin: View) -> bool:
        """Install for `origin`, or take what another worker has installed. True if the set-up ran here."""
        if not self.tree.is_trusted(origin):
            self._install(origin)
            return True
        with one_at_a_time(
            self.tree.gate.cache, "setup", self.install_key(origin.commit), self.tree.gate.runner.cancel
        ):
            borrowed = any(map(self._take_over, other_slots(self.tree.caches.slot)))
            if not borrowed:
                self._install(origin)
                return True
        self.clean_caches()
        self.tree.look(origin)
        if self._installation(origin).restore():
            self.tree.touch()
            return False
        self._install(origin)
        return True

    def _take_over(self, slot: Path) -> bool:
        ours = self._installation(self.tree.base)
        theirs = Snapshot(slot / "tree", slot / ours.store.relative_to(self.tree.caches.slot))
        if not theirs.store.is_dir():
            return False
        self.tree.gate.report("Copying the set-up of another run")
        # Older installations lean on the caches that are about to be replaced.
        remove_tree(self._store("installs"))
        if not (
            self.tree.caches.take_over(slot) and ours.take_over(theirs, (slot, self.tree.caches.slot), bool)
        ):
            return False
        if (theirs.store / "builds").exists():
            (ours.store / "builds").touch()
        return True

    def _install(self, origin: View) -> None:
        if self.tree.is_trusted(origin):
            self.clean_caches()
        self.tree.look(origin)
        self._run_setups(origin)
        products, install = (
            read_products(self.tree.workspace, self.tree.caches.builds),
            self._installation(origin),
        )
        older = sorted(install.store.parent.glob("*"), key=lambda path: path.stat().st_mtime)
        for path in [install.store, *(older[: 1 - _INSTALLS_KEPT] if self.tree.is_trusted(origin) else [])]:
            remove_tree(path)
        self.tree.gate.report("Keeping a copy of what the set-up installed")
        if self.tree.is_trusted(origin):
            self.tree.caches.keep()
        install.store.mkdir(parents=True)
        install.save(products.installed)
        if not self._leans_on_caches(products.installed):
            self._standalone.add(install.store)
        # An operator's command that leaves nothing here has done its work somewhere that we cannot keep.
        if products.built or (
            not products.installed and any(s.source == FILE_NAME for s in self.tree.checks.setups)
        ):
            (install.store / "builds").touch()
            self._built(origin).save(products.built)

    def _leans_on_caches(self, installed: tuple[str, ...]) -> bool:
        """As one does whose files at the top point there. An operator's command may have put anything there."""
        if not installed or any(setup.source == FILE_NAME for setup in self.tree.checks.setups):
            return True
        tops = [self.tree.workspace.path / name for name in installed]
        paths = (path for top in tops for path in (top, *top.glob("*")) if path.is_file())
        mention = f"/{self.tree.caches.folder.name}/".encode()
        return any(mention in (read_file(path, _LONGEST_FILE) or b"") for path in paths)

    def _build(self, view: View) -> None:
        """The set-up makes something of the source, so it runs once for every tree."""
        built = self._built(view)
        self.tree.touch()
        if not (built.names and built.restore()):
            self._run_setups(view)
            built.save(read_products(self.tree.workspace, self.tree.caches.builds).built)

    def _run_setups(self, view: View) -> None:
        for setup in self.tree.checks.setups:
            if (run := self.run(setup, view)).ok:
                continue
            if not self.tree.is_trusted(view):
                raise SetupFailedError(run)
            how = "timed out" if run.outcome == "timed-out" else "fails"
            fix = (
                "list the suites that can run here under [[checks.suites]]"
                if setup.suite
                else 'set checks.setup ("" for none)'
            )
            said = [line for line in run.output.splitlines() if not _NO_CAUSE.search(line)]
            last = said[-1] if said else ""
            # The set-up's own word on a tool also names the file that asks for it.
            cause = (
                last if last.startswith("Could not get ") else next(filter(_CAUSE.search, said), last)
            ).strip()
            raise MiyabiError(
                Code.INVALID_CONFIG,
                f"The set-up (from {setup.source}) {how} on {view.commit[:12]}, before any change"
                + (f": {cause[:300].removesuffix('.')}" if cause else ""),
                suggestion=f"Make it work in a fresh clone, or {fix} in {FILE_NAME}. "
                "`miyabi doctor --checks` tries it.",
                param="checks.setup",
                details={"command": setup.command, "output": run.output},
            )

    def keep_if_trusted(self, view: View) -> None:
        if self.tree.is_trusted(view):
            self.tree.caches.keep()
            if self.tree.checks.setups:
                self._installation(view).restore(adopt=is_tool_cache)

    def _installation(self, origin: View) -> Snapshot:
        place = "installs" if self.tree.is_trusted(origin) else "unkept"
        return Snapshot(self.tree.workspace.path, self._store(place) / self.install_key(origin.commit))

    def _built(self, view: View) -> Snapshot:
        key = key_of(view.commit, [(entry.path, entry.blob) for entry in view.overlay], view.installed_for)
        return Snapshot(self.tree.workspace.path, self._store("unkept") / f"built-{key}")

    def _store(self, name: str) -> Path:
        return self.tree.caches.slot / "kept" / name

    def install_key(self, commit: str) -> str:
        if (commit, self.tree.checks.setups) not in self._keys:
            self._keys[commit, self.tree.checks.setups] = install_key(
                self.tree.gate, self.tree.checks, commit
            )
        return self._keys[commit, self.tree.checks.setups]
