"""Work with one commit: run its checks, or lend it, set up, to an engine."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from miyabi_ecosystems import Found
from miyabi_ecosystems.surroundings.model import Service
from miyabi_ecosystems.table import WITH_SUITES
from miyabi_gate.commands import Check, Checks
from miyabi_gate.context import Gate
from miyabi_gate.running.baseline import kept_baseline
from miyabi_gate.running.checkout import Checkout, SetupFailedError, View, open_checkout
from miyabi_gate.running.needs import Needs
from miyabi_gate.running.run import Run
from miyabi_gate.running.shell import search_path
from miyabi_gate.running.wants import wants_of
from miyabi_gate.verdict import CheckResult
from miyabi_workspace import FolderClaim, Runner, Workspace

_MOST_NAMED = 20
# With the project's value for one of these, an engine would lose its login or its provider.
_OF_ENGINES = re.compile(
    r"(?:ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|AWS|AZURE|CLOUD_ML|VERTEX)_.*|NODE_OPTIONS"
)


@dataclass(frozen=True)
class Prepared:
    """A checkout in which the checks can be run, by a program that `runner` starts."""

    workspace: Workspace
    runner: Runner
    checks: Checks
    products: tuple[str, ...]
    claim: FolderClaim
    # The checks, and the steps before them, as an engine is told of them.
    described: tuple[str, ...] = ()
    _since: float = field(default_factory=time.time)

    @property
    def path(self) -> Path:
        return self.workspace.path

    @property
    def instructions(self) -> str:
        """For an engine: the checks, and what surrounds them."""
        lines = list(self.described)
        lines += (
            f"The service {one.name} runs for you alone, new and empty"
            + (f", on port {one.port}" if one.port and not one.url else f", at ${one.url}" if one.url else "")
            for one in self.runner.services
        )
        return "\n".join(f"- {line}" for line in lines)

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


@dataclass(frozen=True)
class Survey:
    """What was found for a commit: each test command with what surrounds it, and in sentences what is left out."""

    tests: tuple[tuple[Check, Needs, Found | None], ...]
    left_out: tuple[str, ...]


def survey_commit(gate: Gate, commit: str) -> Survey:
    """It runs nothing."""
    with open_checkout(gate, View(commit[:12], commit)) as checkout:
        checks = checkout.checks
        tests = tuple((test, checkout.needs_of(test), checkout.before(test)) for test in checks.tests)
    left_out = []
    for one in checks.found.projects:
        if one.left_out and one.dir != "." and not any(test.dir == one.dir for test in checks.tests):
            left_out.append(f"{one.dir} is left out. {one.left_out}")
        else:
            left_out += checks.scripts_left_out(one)
    return Survey(tests, tuple(left_out))


def check_commit(gate: Gate, commit: str) -> tuple[CheckResult, ...]:
    """Every check on one commit of the mirror, afresh. No checks gives no results, which is not green."""
    with open_checkout(gate, View(commit[:12], commit)) as checkout:
        runs = checkout.run_all(checkout.base, checkout.checks.checks)
    return tuple(_result(check, run, checkout) for check, run in runs.items())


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
        checkout.mark_caches_dirty()
        runner = _with_every_service(checkout)
        environments = tuple(
            dict.fromkeys(path for check in checkout.checks.checks for path in check.hidden_bin)
        )
        bins = tuple(
            dict.fromkeys(path for check in checkout.checks.commands for path in (*environments, *check.bin))
        )
        env = {**runner.extra_env, **search_path(runner.env, workspace.path, bins)}
        described = tuple(line for check in checkout.checks.checks for line in _described(checkout, check))
        if environments[1:]:
            described += (
                f"Each suite has its own environment. Put it first on PATH: {', '.join(environments)}",
            )
        yield Prepared(
            workspace, replace(runner, extra_env=env), checkout.checks, products, checkout.claim, described
        )


def _described(checkout: Checkout, check: Check) -> Iterator[str]:
    """With what is known of it on the base. Nothing is run for that."""
    if before := checkout.before(check):
        yield str(replace(check, name="before the tests", command=before.command))
    run = kept_baseline(checkout, check)
    if run is None:
        yield str(check)
        return
    facts = [f"{check} takes about {max(1, round(run.seconds))} s."]
    if failed := run.having("failed"):
        facts.append(
            f"These fail already, before any change: {', '.join(sorted(failed)[:5])}{', …' * (len(failed) > 5)}."
        )
    elif not run.ok:
        facts.append("It fails already, before any change. Only new complaints count against you.")
    runners = {case.runner for case in (run.cases or {}).values()}
    ways = (way for one in WITH_SUITES for name, way in one.some_tests.items() if name in runners)
    yield " ".join([*facts, *(f"`{way}` runs some of them." for way in ways)])


def _with_every_service(checkout: Checkout) -> Runner:
    """An engine may run any suite. Where two differ, the first one's variable counts."""
    services: dict[int | str, Service] = {}
    absent: list[Service] = []
    variables: dict[str, str] = {}
    for needs in map(checkout.needs_of, checkout.checks.tests or [None]):
        absent += needs.absent
        for one in (one for one in needs.found.services if one not in needs.absent):
            place = one.port or one.name
            services[place] = services[place].plus(one) if place in services else one
        shown = (
            name for name in needs.variables if name not in needs.private and not _OF_ENGINES.fullmatch(name)
        )
        variables = {name: needs.variables[name] for name in shown} | variables
    return replace(
        checkout.runner, services=tuple(services.values()), absent=tuple(absent), variables=variables
    )


def _result(check: Check, run: Run, checkout: Checkout) -> CheckResult:
    wants = wants_of(run, checkout.needs_of(check), checkout.gate.ignored()) if check.name == "test" else ()
    return CheckResult(
        name=check.name,
        command=check.command,
        passed=run.ok,
        output="\n".join([run.output, *wants]),
        suite=check.suite,
        tests=run.tests_run if check.name == "test" else None,
    )
