"""Work with one commit: run its checks, or lend it, set up, to an engine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from miyabi_gate.commands import Check, Checks
from miyabi_gate.context import Gate
from miyabi_gate.running.checkout import SetupFailedError, View, open_checkout
from miyabi_gate.running.run import Run
from miyabi_gate.running.shell import search_path
from miyabi_gate.verdict import CheckResult
from miyabi_workspace import FolderClaim, Runner, Workspace

_MOST_NAMED = 20


@dataclass(frozen=True)
class Prepared:
    """A checkout in which the checks can be run, by a program that `runner` starts."""

    workspace: Workspace
    runner: Runner
    checks: Checks
    products: tuple[str, ...]
    claim: FolderClaim
    _since: float = field(default_factory=time.time)

    @property
    def path(self) -> Path:
        return self.workspace.path

    def tree(self) -> str:
        """The files as they are now, less what the set-up made."""
        self.claim.check()
        return self.workspace.tree(self.products)

    def left_out(self) -> tuple[str, ...]:
        """After `tree`, up to 20 files whose edits it lacks: git ignores or refuses them, or the set-up made them.

        What tools and engines leave behind for themselves is not named.
        """
        products = tuple(f"{name}/" for name in self.products)
        written = (
            name
            for name in self.workspace.left_out()
            if not f"{name}/".startswith(products) or (self.path / name).lstat().st_ctime > self._since
        )
        return tuple(islice(written, _MOST_NAMED))


def check_commit(gate: Gate, commit: str) -> tuple[CheckResult, ...]:
    """Every check on one commit of the mirror, afresh. No checks gives no results, which is not green."""
    with open_checkout(gate, View(commit[:12], commit)) as checkout:
        runs = checkout.run_all(checkout.base, checkout.checks.checks)
    return tuple(_result(check, run) for check, run in runs.items())


@contextmanager
def prepare(gate: Gate, base: str, commit: str) -> Iterator[Prepared]:
    """`commit`, which is `base` or work on top of it, set up if it can be. Nothing done there outlives the block."""
    with open_checkout(gate, View("the base", base)) as checkout:
        view, workspace = View("the work so far", commit), checkout.workspace
        with suppress(SetupFailedError):
            checkout.set_up(checkout.base if commit == base else view)
        # A tracked file that the set-up rewrote is not the engine's doing, and neither is anything that it left.
        if checkout.checks.setups:
            workspace.switch(commit)
        products = (*workspace.untracked(), *checkout.caches.builds) if checkout.checks.setups else ()
        checkout.soil()
        runner = checkout.runner
        bins = tuple(dict.fromkeys(path for check in checkout.checks.commands for path in check.bin))
        env = {**runner.extra_env, **search_path(runner.env, workspace.path, bins)}
        yield Prepared(workspace, replace(runner, extra_env=env), checkout.checks, products, checkout.claim)


def _result(check: Check, run: Run) -> CheckResult:
    return CheckResult(
        name=check.name,
        command=check.command,
        passed=run.ok,
        output=run.output,
        suite=check.suite,
        tests=run.tests_run if check.name == "test" else None,
    )
