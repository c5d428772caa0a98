"""What a check gives on the base, found once a day for a commit."""

from miyabi_gate.commands import Check
from miyabi_gate.running import store
from miyabi_gate.running.checkout import Checkout
from miyabi_gate.running.run import Run


def baseline(checkout: Checkout, check: Check) -> Run:
    gate = checkout.gate
    commands = [(one.dir, one.command) for one in (*checkout.checks.setups, check)]
    key = store.key_of(checkout.base.commit, commands, store.machine_of(gate))
    folder = gate.cache / "gate" / "results"
    if (run := checkout.baselines.get(key) or store.load(folder, key, Run)) is None:
        run = _confirmed(checkout, check, checkout.run(checkout.base, check))
        # Where nothing passes the fault may be the machine's, and be mended by the next time.
        if (
            not checkout.adopted
            and run.outcome != "timed-out"
            and (run.ok or run.result().passed or run.complaints)
        ):
            store.save(folder, key, run)
    checkout.baselines[key] = run
    return run


def _confirmed(checkout: Checkout, check: Check, run: Run) -> Run:
    """A test that failed by chance must not pass for red on the base, which would excuse a change that breaks it."""
    failed = run.select(run.having("failed"))
    if not failed or not checkout.run(checkout.base, check, failed).having("passed") & failed.keys():
        return run
    # It may also be that the test fails only among the others.
    again = checkout.run(checkout.base, check)
    moody = again.select(again.having("passed") & failed.keys())
    return run.but(cases={**(run.cases or {}), **moody}, flaky=frozenset(moody))
