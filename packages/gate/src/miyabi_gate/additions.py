"""Add a witness's test to a verdict, once the checks have shown that the change is worth one."""

import hashlib
from collections.abc import Collection

from miyabi_contract import counted
from miyabi_gate.changes.diff import read_diff
from miyabi_gate.context import Gate
from miyabi_gate.crossing import try_tests
from miyabi_gate.decision import WITNESS_FAILED, accept, conclude
from miyabi_gate.judging import tidy
from miyabi_gate.verdict import Change, Expectation, Finding, Verdict

_TEST_SHOWN = 6000


def with_witness(
    gate: Gate, verdict: Verdict, witness: str, public: str, accepted: Collection[str]
) -> Verdict:
    """`witness` is a commit on the verdict's base. Those of its tests that are red there must pass on the change.

    `public` is the issue's text. A failure holds the change back until a maintainer has accepted it.
    """
    base = verdict.base
    red = {test.name for test in try_tests(gate, Change(base, base), witness, public).having("failed")}
    tried = try_tests(gate, Change(base, verdict.commit), witness, public).tests if red else ()
    failed = [test for test in tried if test.name in red and test.status == "failed"]
    if not failed:
        passed = sum(test.name in red and test.status == "passed" for test in tried)
        said = (
            f"It passes {counted(passed, 'test')} that a witness wrote from the issue alone, red on the base."
            if passed
            else "The witness wrote no test that is red on the base and can be run on this change."
        )
        note = Finding(row="red-green", kind="witness", severity="note", message=said)
        return verdict.but(findings=(*verdict.findings, note))
    files = read_diff(gate.mirror.git.sealed(), base, witness)
    shown = [file for file in files if file.path in {test.file for test in failed}] or files
    source = "\n".join(text for file in shown for _, text in file.added)
    names = tuple(tidy(gate, test.name, 200) for test in failed[:10])
    finding = Finding(
        row="red-green",
        kind=WITNESS_FAILED,
        severity="major",
        message=f"A test that was written from the issue alone fails on this change: {', '.join(names)}"[
            :700
        ],
        output=failed[0].message and tidy(gate, failed[0].message, 1500),
        expectation=Expectation(
            id=hashlib.sha256(repr((source, names)).encode()).hexdigest()[:16],
            tests=names,
            old="",
            new=tidy(gate, source, _TEST_SHOWN),
        ),
    )
    bar = gate.config.review.min_score
    return accept(conclude(verdict.but(findings=(finding, *verdict.findings)), bar), accepted, bar)
