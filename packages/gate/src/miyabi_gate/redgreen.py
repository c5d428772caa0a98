"""Which tests went from red to green."""

from dataclasses import dataclass

from miyabi_gate.changes.edits import Edits
from miyabi_gate.running.run import Run

WHOLE_COMMAND = "the test command"


@dataclass(frozen=True)
class Red:
    """`weak` means that on the base the tests did not get as far as asserting."""

    tests: frozenset[str] = frozenset()
    weak: bool = False


def went_green(base: Run | None, red: Run, green: Run, edits: Edits) -> Red:
    """`red` ran the candidate's tests on the base's code. `base` is None if the base has no tests to run."""
    if red.ok:
        return Red()
    passed = green.having("passed")
    if red.cases and passed:
        failed = red.having("failed") & passed
        if strong := {key for key in failed if not red.cases[key].not_loaded}:
            return Red(frozenset(strong))
        unloaded = [red.cases[key] for key in red.having("failed") - green.having("failed")]
        if any(case.whole_file for case in unloaded):
            failed |= _new(passed - red.cases.keys(), base, green, edits)
        if failed or any(case.whole_file for case in unloaded):
            # Node tells no more of a plain script than that it failed.
            return Red(frozenset(failed), weak=red.not_loaded or not failed <= red.cases.keys())
        # Otherwise the red lies in a part of the command that writes no report, or in no test at all.
        if not red.failed - (green.cases or {}).keys():
            return Red()
    elif passed and red.outcome == "failed":
        return Red(frozenset(_new(passed, base, green, edits)), weak=True)
    if not green.ok or green.ran == 0 or red.ran == 0:
        return Red()
    named = frozenset(key for key in red.failed if "_FailedTest" not in key)
    return Red(
        named or frozenset({WHOLE_COMMAND}), weak=red.not_loaded and "AssertionError" not in red.output
    )


def _new(keys: set[str], base: Run | None, green: Run, edits: Edits) -> set[str]:
    """An old test that shares a file with an import of something new proves nothing."""
    touched = {block.name for block in edits.touched}
    was, now = (base.executed() if base else {}), green.executed()
    return {key for key in keys if (name := green.name_of(key)) in touched or now[name] > was.get(name, 0)}
