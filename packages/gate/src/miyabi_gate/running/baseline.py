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
    if key not in checkout.baselines:
        kept = store.load(folder, key, Run)
        run = checkout.baselines[key] = _confirmed(
            checkout, check, kept or checkout.run(checkout.base, check)
        )
        # Where nothing passes the fault may be the machine's, and be mended by the next time.
        lasting = run.outcome != "timed-out" and (run.ok or run.result().passed or run.complaints)
        if run is not kept and lasting and not checkout.adopted:
            store.save(folder, key, run)
    return checkout.baselines[key]


def _confirmed(checkout: Checkout, check: Check, run: Run) -> Run:
    """A test that failed by chance, or for a fault since mended, must not excuse a change that breaks it."""
    failed = run.select(run.having("failed"))
    if not failed or failed.keys() <= checkout.run(checkout.base, check, failed).having("failed"):
        return run
    # It may also be that the test fails only among the others.
    again = checkout.run(checkout.base, check)
    passed_before = run.select(again.having("failed") & run.having("passed"))
    flaky = frozenset(passed_before.keys() | (again.having("passed") & failed.keys()))
    return again.but(cases=again.cases and again.cases | passed_before, flaky=flaky)
