"""Tell the tests that a tree breaks from those that were red already or fail by chance."""

from dataclasses import dataclass

from miyabi_gate.commands import Check
from miyabi_gate.running.checkout import Checkout, View
from miyabi_gate.running.run import Run

WHOLE_COMMAND = "the test command"
_RERUNS = 2


@dataclass(frozen=True)
class Failures:
    """`run` is the last run that was as wide as the first. `broken` failed every time, `flaky` only sometimes."""

    run: Run
    broken: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()


def find_failures(
    checkout: Checkout,
    view: View,
    test: Check,
    before: Run | None,
    run: Run,
    only: frozenset[str] | None = None,
) -> Failures:
    """Run again while something newly fails. `only` is what `run` was limited to, among the tests of `before`."""
    broken = seen = _newly_failing(before, run)
    first, passed = run, set[str]()
    if not broken or run.outcome == "timed-out" or run.exceeded:
        return Failures(run, frozenset(broken))
    # The failing tests alone are quick. That they pass alone clears none: they may fail only among the others.
    if fail_alone(checkout, view, test, run, broken):
        return Failures(run, frozenset(broken))
    for _ in range(_RERUNS):
        run = checkout.run(view, test, before.select(only) if before and only else None)
        failing = _newly_failing(before, run)
        seen, passed = seen | failing, passed | run.having("passed")
        # A run that crashed clears no test.
        if WHOLE_COMMAND not in failing:
            broken = failing if WHOLE_COMMAND in broken else _still_failing(first, broken, run, failing)
        if not broken or run.outcome == "timed-out":
            break
    if not broken and (fresh := _newly_failing(before, run)):
        # The last run has failures of its own, which nothing has cleared.
        broken = fresh if fail_alone(checkout, view, test, run, fresh) else set()
    flaky = (seen & (passed | first.having("passed")) if first.cases else seen) | (seen & {WHOLE_COMMAND})
    return Failures(
        run, frozenset(broken), frozenset(flaky - broken - ({WHOLE_COMMAND} if broken else set()))
    )


def _still_failing(first: Run, broken: set[str], again: Run, failing: set[str]) -> set[str]:
    """A name may hold the time or a random value. A test that is gone then lives on in its file's new failures."""
    renamed = {case.file for key, case in again.select(failing).items() if key not in (first.cases or {})}
    gone = first.select(broken - (again.cases or {}).keys())
    return (broken & failing) | {key for key, case in gone.items() if case.file in renamed}


def fail_alone(checkout: Checkout, view: View, test: Check, run: Run, failing: set[str]) -> bool:
    """Whether every one of `failing` fails each time that they are run by themselves."""
    cases = run.select(failing)
    return len(cases) == len(failing) and all(
        failing <= checkout.run(view, test, cases).having("failed") for _ in range(_RERUNS)
    )


def _newly_failing(before: Run | None, after: Run) -> set[str]:
    if after.ok:
        return set()
    if before is None or before.ok:
        return after.failed or {WHOLE_COMMAND}
    if not after.failed:
        crashed = before.having("passed") and not after.having("passed")
        return {WHOLE_COMMAND} if crashed or before.whole else set()
    if not before.failed:
        return after.failed if before.having("passed") else set()
    if before.is_hopeless and after.is_hopeless:
        return set()  # A new test fails for whatever fails all the others.
    # A red test that was moved is as red as it was.
    moved = {before.name_of(key) for key in before.failed - (after.cases or {}).keys() - after.failed}
    passed = before.having("passed")
    failing = {
        key for key in after.failed - before.failed if key in passed or after.name_of(key) not in moved
    }
    was = before.select(after.failed & before.failed)
    failing |= {key for key, case in after.select(was).items() if case.failures > was[key].failures > 0}
    # The base's command got past its red tests to its end, and this one does not.
    return failing or ({WHOLE_COMMAND} if before.whole and after.outcome != "passed" else set())
