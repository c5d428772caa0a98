"""One table of scenarios for every language's probes, and what a language supplies to go through it."""

from dataclasses import dataclass, field

from miyabi_gate import accept, evidence
from support.judging import Court, kinds


@dataclass
class Sample:
    """How a language spells things. A function takes `x`, and its `body` is a `branch` or none and then a `result`.

    A test `checks` that a call gives a value, `mentions` a function without calling it, `reads` the source for some
    text, or `starts` a program that prints `step(1)`. Without `starts`, there is no such program.
    """

    command: str
    source: str
    tests: str
    function: str
    constant: str
    branch: str
    result: str
    test: str
    checks: str
    mentions: str
    reads: str
    starts: str | None = None
    source_head: str = ""
    tests_head: str = ""
    tests_end: str = ""
    files: dict = field(default_factory=dict)
    readable: list = field(default_factory=list)

    def code(self, step="x - 1", limit=1, branch=False, more=()):
        bodies = {"step": self.branch * branch + self.result.format(step), "same": self.result.format("x")}
        bodies |= {
            "limit": self.result.format("LIMIT + x"),
            **{name: self.result.format("x / (x - x)") for name in more},
        }
        functions = "".join(self.function.format(name=name, body=body) for name, body in bodies.items())
        return {self.source: self.source_head + self.constant.format(limit) + functions}

    def suite(self, **bodies):
        bodies = {"Old": self.check("same", 1, 1), **bodies}
        tests = "".join(self.test.format(name=name, body=body) for name, body in bodies.items())
        return {self.tests: self.tests_head + tests + self.tests_end}

    def check(self, function, given, wanted):
        return self.checks.format(function=function, given=given, wanted=wanted)

    def court(self, make_repo):
        repo = make_repo(self.files | self.code() | self.suite())
        checks = {"test": self.command, "setup": "", "lint": "", "env": ["PYTEST_*", "MOCHA_*", "TAP_*"]}
        return Court(repo, checks=checks, review={"strength_seconds": 0}, sandbox={"readable": self.readable})


def proving(verdict):
    assert verdict.proof == "proven", evidence(verdict)
    return verdict.red_green.first


def counts_only_the_tests_that_ran_the_change(sample, court):
    tests = {"Before": sample.reads.format("x + 1"), "Step": sample.check("step", 1, 2)}
    tests["Text"] = sample.reads.format("x + 1")
    verdict = court.judge(sample.code("x + 1", branch=True) | sample.suite(**tests))
    [name] = proving(verdict)
    assert name.endswith("Step")
    assert (verdict.coverage.changed, verdict.coverage.run, verdict.not_seen) == (3, 2, ())
    [advice] = [finding for finding in verdict.findings if finding.kind == "not-run"]
    line = sample.code("x + 1", branch=True)[sample.source].splitlines()[advice.line - 1]
    assert (advice.severity, advice.path, "7" in line) == ("minor", sample.source, True)


def takes_no_test_of_source_text_for_proof(sample, court):
    verdict = court.judge(sample.code("x + 1") | sample.suite(Text=sample.reads.format("x + 1")))
    assert kinds(verdict.findings) == {"hollow-test", "not-run"}, evidence(verdict)


def holds_back_a_function_that_no_test_runs(sample, court):
    tests = sample.suite(Step=sample.check("step", 1, 2), Named=sample.mentions.format("broken"))
    verdict = court.judge(sample.code("x + 1", more=["broken"]) | tests)
    [held] = [finding for finding in verdict.findings if finding.severity == "major"]
    assert (verdict.proof, held.kind, held.message) == (
        "unproven",
        "not-run",
        "No test runs the new function `broken`.",
    )
    assert [name[-4:] for name in proving(accept(verdict, [held.expectation.id], 80))] == ["Step"]


def sees_that_a_test_depends_on_a_changed_constant(sample, court):
    [name] = proving(court.judge(sample.code(limit=5) | sample.suite(Limit=sample.check("limit", 0, 5))))
    assert name.endswith("Limit")


def follows_a_test_into_its_subprocess(sample, court):
    tests = sample.suite(Program=sample.starts.format(2), Text=sample.reads.format("x + 1"))
    verdict = court.judge(sample.code("x + 1") | tests)
    [name] = proving(verdict)
    assert (name.endswith("Program"), verdict.coverage.run) == (True, 1)


SCENARIOS = [
    counts_only_the_tests_that_ran_the_change,
    takes_no_test_of_source_text_for_proof,
    holds_back_a_function_that_no_test_runs,
    sees_that_a_test_depends_on_a_changed_constant,
    follows_a_test_into_its_subprocess,
]
