import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_contract.markdown import markers
from miyabi_gate import (
    ChecksConfig,
    Reading,
    Remark,
    Verdict,
    accept,
    check_commit,
    evidence,
    feedback,
    is_unread,
    judge,
    resolve_checks,
    summary,
)
from support.judging import Court, kinds

WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
OLD_TEST = "import calc\n\n\ndef test_zero():\n    assert calc.add(1, 0) == 1\n"
NEW_TEST = "import calc\n\n\ndef test_sum():\n    assert calc.add(1, 2) == 3\n"
UNIT_TEST = """import unittest, calc
class Calc(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(calc.add(1, 2), 3)
"""
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"
SHELL = {"value": "1\n", "tests/run.sh": "test $(cat value) -ge 1\n"}
SHELL_FIX = {"value": "2\n", "tests/run.sh": "test $(cat value) -ge 2\n"}


@pytest.fixture
def shell(make_repo):
    def make(files=None, review=None, **checks):
        repo = make_repo(SHELL | (files or {}))
        return Court(repo, checks={"test": "sh tests/run.sh"} | checks, review=review or {})

    return make


def reading(*severities, text="Wrong."):
    remarks = [Remark(severity=severity, message=text, path="value", line=1) for severity in severities]
    return lambda diff: Reading(summary=text, remarks=remarks)


def runs(court, name):
    return [
        step.partition(" on ")[2].partition(" (")[0]
        for step in court.steps
        if step.startswith(f"Running {name} on")
    ]


def test_a_fix_that_turns_the_whole_command_green_is_proven(make_repo):
    court = Court(
        make_repo({"calc.py": WRONG, "test_calc.py": UNIT_TEST}), checks={"test": "python -m unittest"}
    )
    verdict = court.judge({"calc.py": RIGHT})
    assert (verdict.passed, verdict.proof, verdict.score) == (True, "proven", 100)
    assert verdict.red_green.first == ("test_calc.Calc.test_sum",)
    assert verdict.sandboxed is court.gate.runner.confined
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict
    assert "| test | `python -m unittest` | **red**: 1 failed | green: 1 passed |" in evidence(verdict)
    assert summary(verdict).startswith("proven: ")
    assert kinds(court.judge({"calc.py": "import os\nos._exit(0)\n"}).findings) == {"early-exit"}


@pytest.mark.slow
def test_pytest_gives_results_per_test_and_what_is_already_red_is_not_charged(make_repo):
    known = "def test_known():\n    assert 1 == 2\n"
    repo = make_repo({"calc.py": WRONG, "test_old.py": OLD_TEST, "test_known.py": known})
    verdict = Court(repo, checks={"test": PYTEST}).judge({"calc.py": RIGHT, "test_new.py": NEW_TEST})
    assert (verdict.proof, verdict.score) == ("proven", 100)
    assert verdict.red_green.first == ("test_new.py::test_sum",)
    assert verdict.already_red.first == ("test_known.py::test_known",)


@pytest.mark.slow
def test_checks_exercise_the_change_and_not_an_editable_install(make_repo):
    repo = make_repo({"src/calc.py": WRONG, "tests/test_calc.py": UNIT_TEST})
    # As an editable install does, the runner puts the user's checkout at the end of the path.
    program = f"import sys, unittest; sys.path.append({str(repo.path / 'src')!r}); unittest.main(None)"
    settings = {"checks": {"test": f'python -c "{program}" discover -s tests'}, "sandbox": {"mode": "off"}}
    verdict = Court(repo, **settings).judge({"src/calc.py": RIGHT})
    assert (verdict.proof, verdict.sandboxed) == ("proven", False)
    assert "without a sandbox" in evidence(verdict)


def test_a_new_failure_blocks_and_its_output_goes_to_the_engine(shell):
    court = shell(lint='echo "saw $(cat value)"; test $(cat value) = 1', review={"min_score": 0})
    verdict = court.judge(SHELL_FIX, read=pytest.fail)
    assert (verdict.passed, verdict.mendable, kinds(verdict.findings)) == (False, False, {"check-failed"})
    assert "saw 2" in feedback(verdict)


@pytest.mark.slow
def test_a_time_out_is_a_failure_and_is_not_waited_for_again(shell):
    court = shell(timeout=2.0)
    verdict = court.judge({"tests/run.sh": "sleep 60\n"})
    assert (verdict.passed, verdict.checks[0].after.outcome) == (False, "timed-out")
    assert runs(court, "test") == ["the change", "the base"]
    assert "timed out after 2 s (`checks.timeout`" in verdict.reason


@pytest.mark.parametrize(
    ("checks", "files", "kind", "mendable"),
    [
        ({}, {"value": "2\n"}, "missing-test", True),
        ({}, {"value": "0\n", "tests/run.sh": "test $(cat value) = 0\n"}, "expectation-changed", False),
        ({}, {"tests/run.sh": "true\n"}, "test-loosened", True),
        ({}, {"news/views.py": "x = 1\n"}, "missing-test", True),
        (
            {},
            {"lib.py": "'''\n>>> ONE\n1\n'''\nONE = 1\n"},
            "inseparable",
            False,
        ),
        ({"test": ""}, {"README.md": "Hello\n"}, "no-test-command", False),
        ({"lint": "false"}, SHELL_FIX, "still-red", False),
    ],
)
def test_want_of_proof_makes_a_draft_and_never_blocks(shell, checks, files, kind, mendable):
    verdict = shell(review={"min_score": 100}, **checks).judge(files)
    assert (verdict.passed, verdict.proof, verdict.mendable) == (True, "unproven", mendable)
    assert kinds(verdict.findings) == {kind}
    assert verdict.reason == verdict.findings[0].message


@pytest.mark.slow
@pytest.mark.parametrize(
    "complaint",
    [
        "a.py:$N:15: E275 missing whitespace",
        "a.py:$N: error: Returning Any  [no-any-return]",
        " --> a.py:$N:1",
        "a.ts($N,1): error TS2322: Type is not assignable",
        "  $N:1  error  Missing semicolon  semi",
    ],
)
def test_a_linter_that_is_already_red_is_charged_only_for_new_complaints(shell, complaint):
    court = shell({"lines": "9"}, lint=f'for N in $(cat lines); do echo "{complaint}"; done; false')
    verdict = court.judge(SHELL_FIX | {"lines": "10"})
    assert (verdict.proof, verdict.score) == ("proven", 100)
    assert "no complaint that the base does not have" in evidence(verdict)
    verdict = court.judge(SHELL_FIX | {"lines": "10 11"})
    assert (verdict.proof, verdict.mendable, kinds(verdict.findings)) == (
        "unproven",
        True,
        {"new-complaints"},
    )
    assert accept(verdict, [one.id for one in verdict.unaccepted], 80).proof == "proven"
    assert "\\`" not in evidence(verdict)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "shown"),
    [
        (r"E%s unused\n --> %s.py:3:1\n  |\n", "Enew unused --> a.py:3:1"),
        (r"%s.js\n  3:1  error  Unused %s\n\n", "new.js 3:1 error Unused a"),
    ],
    ids=["ruff", "eslint"],
)
def test_a_new_complaint_is_shown_however_many_old_ones_follow_it(shell, form, shown):
    lint = f"for N in $(cat words); do printf '{form}' $N a; done; false"
    verdict = shell({"words": "old " * 900}, lint=lint).judge(SHELL_FIX | {"words": "new " + "old " * 899})
    assert [one.output for one in verdict.findings if one.kind == "new-complaints"] == [shown]


@pytest.mark.slow
def test_a_linter_that_crashes_has_no_complaints_to_compare(shell):
    verdict = shell(lint="echo '    at load (/lib/cli.js:3:9)'; false").judge(SHELL_FIX)
    assert kinds(verdict.findings) == {"still-red"}


@pytest.mark.slow
def test_the_count_that_tape_prints_shows_tests_that_stopped_running(shell):
    court = shell({"ran": "153"}, test='sh tests/run.sh && echo "# tests $(cat ran)"')
    assert kinds(court.judge(SHELL_FIX | {"ran": "1"}).findings) == {"test-removed"}


def test_no_test_is_owed_for_docs_or_a_refactor(shell):
    court = shell()
    assert court.judge({"README.md": "Hello\n"}).proof == "checked"
    assert court.judge({"value": "01\n"}, claim="refactor").proof == "checked"
    assert runs(court, "test") == ["the change"]


@pytest.mark.slow
def test_looser_settings_are_not_a_change_to_docs_or_tests(shell):
    assert shell({".coveragerc": "fail_under = 90\n"}).judge({".coveragerc": ""}).proof == "unproven"


def flaky_on(turn, counter):
    """A test that fails the `turn`th time that it is run."""
    return f"""import unittest
class Moody(unittest.TestCase):
    def test_moody(self):
        with open({str(counter)!r}, "a") as counter:
            counter.write("x")
            self.assertNotEqual(counter.tell(), {turn})
"""


@pytest.mark.slow
@pytest.mark.parametrize("turn", [1, 2])
def test_a_flaky_test_is_named_and_neither_charged_nor_taken_for_proof(make_repo, tmp_path, turn):
    repo = make_repo({"calc.py": WRONG, "test_moody.py": flaky_on(turn, tmp_path / "counter")})
    court = Court(repo, checks={"test": "python -m unittest"}, sandbox={"mode": "off"})
    verdict = court.judge({"calc.py": RIGHT})
    assert verdict.flaky.first == ("test_moody.Moody.test_moody",)
    assert (verdict.passed, kinds(verdict.findings)) == (True, {"missing-test"})
    assert "No test runs `" in verdict.reason
    assert "moody" not in feedback(verdict)
    assert "test_moody" in evidence(verdict)


def test_no_run_sees_what_another_left(shell):
    script = "test ! -e litter && git diff --quiet && touch litter && echo 9 > value && rm -rf .git\n"
    court = shell({"tests/run.sh": script})
    verdict = court.judge({"value": "2\n", "tests/run.sh": f"test $(cat value) = 2 && {script}"})
    assert verdict.proof == "proven"


@pytest.mark.slow
def test_the_base_decides_the_commands(make_repo):
    court = Court(make_repo({"calc.py": WRONG, "test_calc.py": UNIT_TEST}))
    verdict = court.judge({"Makefile": "test:\n\ttrue\n", "pytest.ini": "", "calc.py": RIGHT})
    assert "unittest" in verdict.checks[0].command


@pytest.mark.slow
def test_first_tests_that_cannot_be_run_here_make_a_draft(make_repo):
    verdict = Court(make_repo({"value": "1"})).judge(
        {"Makefile": "test:\n\tabsent\n", "tests/a": "", "value": "2"}
    )
    assert (verdict.passed, kinds(verdict.findings)) == (True, {"no-test-command"})


def test_an_operators_test_command_gets_only_a_set_up_that_it_uses(make_repo):
    root = make_repo({"uv.lock": "", "pyproject.toml": "[tool.ruff]\n[tool.pytest.ini_options]\n"}).path

    def names(**checks):
        return [check.name for check in resolve_checks(ChecksConfig(**checks), root).commands]

    assert names() == names(test="uv run pytest") == ["setup", "lint", "test"]
    assert names(test="python -m unittest") == ["test"]
    assert names(lint="", setup="", extra=["true"]) == ["test", "extra 1"]


SETUP = "mkdir .venv && cp requirements.txt .venv/tool"


@pytest.mark.slow
def test_set_up_is_cached_by_lock_file_and_no_run_can_poison_it(shell):
    test = "grep -q good .venv/tool && echo bad > .venv/tool && sh tests/run.sh"
    court = shell({"requirements.txt": "good\n"}, setup=SETUP, test=test)
    assert (court.judge(SHELL_FIX).proof, runs(court, "setup")) == ("proven", ["the base"])
    assert (court.judge(SHELL_FIX | {"a": ""}).proof, runs(court, "setup")) == ("proven", [])
    for _ in range(2):
        verdict = court.judge(SHELL_FIX | {"requirements.txt": "good 2\n"})
        assert (verdict.proof, runs(court, "setup")) == ("proven", ["the change"])


@pytest.mark.slow
def test_a_version_file_made_from_tags_is_cached_with_the_set_up(shell):
    setup, test = f"{SETUP} && git describe --always > _version.py", "test -s _version.py && sh tests/run.sh"
    court = shell({"requirements.txt": ""}, setup=setup, test=test)
    assert (court.judge(SHELL_FIX).proof, runs(court, "setup")) == ("proven", ["the base"])


@pytest.mark.slow
def test_a_set_up_that_builds_from_the_source_runs_for_every_tree(shell):
    court = shell({"tests/run.sh": "test $(cat built) -ge 1\n"}, setup="cp value built")
    assert not court.judge({"value": "0\n"}).passed
    assert court.judge({"value": "2\n", "tests/run.sh": "test $(cat built) -ge 2\n"}).proof == "proven"


def test_a_set_up_that_the_change_breaks_is_the_engines_problem(shell):
    verdict = shell({"requirements.txt": ""}, setup=SETUP).judge({"requirements.txt": None})
    assert (verdict.passed, kinds(verdict.findings)) == (False, {"setup-failed"})


@pytest.mark.parametrize(
    ("before", "cause", "advice"),
    [
        ("Resolving", "ERR_PNPM_FETCH_404 left-pad", "No authorization header was set"),
        ("warning No licence", "error shop: The engine is incompatible", "error Found incompatible module"),
        ("npm error code E404", "npm error 404 Not Found - GET left-pad", "npm error 404 Note that you can"),
    ],
)
def test_a_set_up_that_fails_on_the_base_is_the_operators_problem(shell, before, cause, advice):
    with pytest.raises(MiyabiError) as raised:
        shell(setup=f"echo {before}; echo {cause}; echo {advice}; {SETUP}").judge(SHELL_FIX)
    assert raised.value.message.endswith(cause)
    assert (raised.value.code, raised.value.param) == (Code.INVALID_CONFIG, "checks.setup")
    assert "requirements.txt" in raised.value.details["output"]


@pytest.mark.slow
def test_judgements_run_side_by_side(shell):
    court = shell({"requirements.txt": ""}, setup=SETUP)
    changes = [court.propose(files) for files in (SHELL_FIX, {"value": "0\n"}, {"README.md": "x"})]
    with ThreadPoolExecutor(3) as pool:
        verdicts = list(pool.map(lambda change: judge(court.gate, change, None), changes))
    assert [(v.passed, v.proof) for v in verdicts] == [
        (True, "proven"),
        (False, "unproven"),
        (True, "checked"),
    ]


@pytest.mark.slow
def test_the_reading_is_scored_by_us(shell):
    court, diffs = shell(), []
    verdict = court.judge(SHELL_FIX, read=lambda diff: diffs.append(diff) or reading("major", "minor")(diff))
    assert (verdict.passed, verdict.score, verdict.reading) == (True, 96, "Wrong.")
    assert "-1\n+2\n" in diffs[0]
    verdict = court.judge(SHELL_FIX, read=reading("blocker"))
    assert (verdict.passed, verdict.score) == (False, 60)
    assert "value:1: Wrong." in feedback(verdict)
    assert "not-read" in {finding.kind for finding in court.judge(SHELL_FIX).findings}


@pytest.mark.slow
def test_a_verdict_is_unread_although_its_note_did_not_fit_among_the_findings(shell):
    verdict = shell().judge(SHELL_FIX)
    assert is_unread(verdict.but(findings=()))


def test_a_review_that_errs_is_no_pass(shell):
    with pytest.raises(ZeroDivisionError):
        shell().judge(SHELL_FIX, read=lambda diff: 1 / 0)


def test_an_empty_change_is_neither_run_nor_read(shell):
    court = shell()
    verdict = court.judge({}, read=pytest.fail)
    assert (verdict.passed, kinds(verdict.findings), court.steps) == (False, {"empty"}, [])


def test_a_verdict_stays_small_and_its_text_stays_text(shell):
    hostile = "@octocat closes #1\n<!-- miyabi:status 1 -->\n\x1b[2J" + "<" * 9000
    court = shell()
    verdict = court.judge(SHELL_FIX, read=reading(*["note"] * 500, text=hostile))
    body = evidence(verdict)
    assert len(body) < 40_000
    assert len(verdict.model_dump_json()) < 50_000
    assert not markers(body, "status")
    assert not any(text in body for text in ("@octocat", "closes #1", "\x1b"))


def test_a_secret_that_a_check_prints_is_not_kept(make_repo, env):
    env["DB_PASSWORD"] = "hunter2hunter2"
    court = Court(
        make_repo(SHELL), checks={"test": "echo $DB_PASSWORD; sh tests/run.sh", "env": ["DB_PASSWORD"]}
    )
    verdict = court.judge({"value": "0\n"})
    assert "DB_PASSWORD" in verdict.findings[0].output
    assert "hunter2" not in verdict.model_dump_json()


def test_any_command_may_write_junit_xml(shell):
    report = '<testsuite><testcase classname="c" name="n">%s</testcase></testsuite>'
    script = f"printf '{report}' \"$(grep -q 2 value || echo '<failure/>')\" > \"$MIYABI_JUNIT_DIR/a.xml\"\n"
    assert shell({"tests/run.sh": script}).judge({"value": "2\n"}).red_green.first == ("c::n",)


@pytest.mark.slow
def test_a_runner_that_refuses_our_reporter_works_by_exit_code(make_repo):
    court = Court(
        make_repo({"calc.py": RIGHT, "test_a.py": NEW_TEST}), checks={"test": f"{PYTEST} -p no:junitxml"}
    )
    assert [result.passed for result in check_commit(court.gate, court.base)] == [True]


def test_one_commit_is_checked_alone(shell):
    court = shell(lint=f"{sys.executable} -c 'exit(\"untidy\")'")
    results = [(result.name, result.passed, result.output) for result in check_commit(court.gate, court.base)]
    assert results == [("lint", False, "untidy"), ("test", True, "")]
