"""One change's tests on another's code."""

import os
import sys

import pytest

from miyabi_gate import Change, try_tests
from support.judging import Court
from support.tools import tool

ISSUE = "`double` is wrong. Also add `triple`."


def python(*functions, tests):
    names = ", ".join(dict.fromkeys(call.partition("(")[0] for call in tests.values()))
    return {
        "calc.py": "".join(f"def {name}(x):\n    return x * {factor}\n" for name, factor in functions),
        "tests/test_calc.py": f"from calc import {names}\n"
        + "".join(f"def test_{name}():\n    assert {call}\n" for name, call in tests.items()),
    }


def javascript(*functions, tests):
    names = ", ".join(dict.fromkeys(call.partition("(")[0] for call in tests.values()))
    head = "import test from 'node:test';\nimport assert from 'node:assert';\n"
    head += f"import {{ {names} }} from '../calc.mjs';\n"
    return {
        "calc.mjs": "".join(f"export const {name} = (x) => x * {factor};\n" for name, factor in functions),
        "test/calc.test.mjs": head
        + "".join(f"test('test_{name}', () => {{ assert({call}); }});\n" for name, call in tests.items()),
    }


def go(*functions, tests):
    uses = {"private": 'strings.ToUpper("a"); '} if "private" in tests else {}
    return {
        "go.mod": "module example.test/m\ngo 1.21\n",
        "calc.go": "package m\n"
        + "".join(f"func {name}(x int) int {{ return x * {factor} }}\n" for name, factor in functions),
        "calc_test.go": 'package m\nimport "testing"\n'
        + 'import "strings"\n' * len(uses)
        + "".join(
            f"func Test_{name}(t *testing.T) {{ {uses.get(name, '_ = 0; ').replace('strings', '_ = strings')}"
            f"if !({call}) {{ t.Fail() }} }}\n"
            for name, call in tests.items()
        ),
    }


def rust(*functions, tests):
    return {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "".join(
            f"pub fn {name}(x: i32) -> i32 {{ x * {factor} }}\n" for name, factor in functions
        )
        + "#[cfg(test)]\nmod tests {\nuse super::*;\n"
        + "".join(f"#[test]\nfn test_{name}() {{ assert!({call}); }}\n" for name, call in tests.items())
        + "}\n",
    }


def answers(tried):
    return {test.name.rpartition("est_")[2]: test.status for test in tried.tests}


@pytest.mark.parametrize(
    ("files", "command", "program"),
    [
        (python, f"{sys.executable} -m pytest -q", None),
        pytest.param(javascript, "node --test", None, marks=pytest.mark.e2e),
        pytest.param(go, "go test -vet=off ./...", "go", marks=pytest.mark.e2e),
        pytest.param(rust, "cargo test --offline --lib", "cargo", marks=pytest.mark.e2e),
    ],
    ids=["python", "javascript", "go", "rust"],
)
def test_each_test_passes_fails_or_says_nothing(make_repo, env, files, command, program):
    if program:
        env["PATH"] = os.pathsep.join([env["PATH"], str(tool(program).parent), os.defpath])
    else:
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    old = {"old": "double(0) == 0"}
    checks = {"test": command, "env": ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]}
    court = Court(make_repo(files(("double", 1), tests=old)), {"mode": "off"}, checks=checks)
    new = {
        "loose": "double(1) > 1",
        "exact": "double(1) == 2",
        "private": "scale(1) == 5",
        "asked": "triple(1) == 3",
    }
    source = court.propose(files(("double", 2), ("scale", 5), ("triple", 3), tests=old | new)).candidate
    change = court.propose(files(("double", 4), tests=old | {"own": "double(1) == 4"}))

    tried = try_tests(court.gate, change, source, ISSUE)
    assert answers(tried) == {
        "loose": "passed",
        "exact": "failed",
        "private": "says-nothing",
        "asked": "failed",
    }
    assert "scale" in tried.having("says-nothing")[0].message
    court.steps.clear()
    assert (try_tests(court.gate, change, source, ISSUE), court.steps) == (tried, [])


@pytest.mark.e2e
def test_a_witness_that_does_not_load_on_the_base_is_red_there_and_tried_on_a_change(make_repo):
    court = Court(
        make_repo(python(("double", 2), tests={"old": "double(0) == 0"})),
        {"mode": "off"},
        checks={"test": f"{sys.executable} -m pytest -q"},
    )
    text = python(tests={"asked": "triple(1) == 3", "guessed": "thrice(1) == 3"})["tests/test_calc.py"]
    witness = court.propose({"tests/test_witness.py": text}).candidate
    change = court.propose(python(("double", 2), ("triple", 3), tests={"own": "triple(0) == 0"}))
    assert try_tests(court.gate, Change(court.base, court.base), witness, ISSUE).having("failed")
    tried = try_tests(court.gate, change, witness, ISSUE)
    assert answers(tried) == {"asked": "passed", "guessed": "says-nothing"}


@pytest.mark.e2e
def test_a_name_that_the_tried_code_itself_misses_is_a_failure(make_repo):
    court = Court(
        make_repo(python(("double", 1), tests={"old": "double(0) == 0"})),
        {"mode": "off"},
        checks={"test": f"{sys.executable} -m pytest -q"},
    )
    source = court.propose(python(("double", 2), tests={"exact": "double(1) == 2"})).candidate
    change = court.propose(python(("double", "x.strip()"), tests={"own": "double"}))
    assert answers(try_tests(court.gate, change, source, ISSUE)) == {"exact": "failed"}
