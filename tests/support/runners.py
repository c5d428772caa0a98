"""One table of scenarios for every test runner, and what a runner supplies to go through it."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_ecosystems.results import attach, collect


@dataclass
class Sample:
    """A project whose first file has a failing, a passing and a skipped test, and whose second has one more.

    `command` asks to stop at the first failure. `keys` names the four tests in that order. `broken` adds
    a file that cannot load. `nested` adds a test that passes only if the runner, started from within it on
    a failing test, fails as usual. `killer` adds a test that ends its process.
    """

    command: str
    files: dict
    keys: tuple
    names: tuple
    file: str
    broken: dict
    nested: dict
    killer: dict
    missing: dict = field(default_factory=dict)
    wrapper: str = "make -s test"
    broken_aborts: bool = False


class Project:
    def __init__(self, folder, env):
        self.root = folder / "the project"
        self.root.mkdir()
        self.env = dict(env)

    def on_path(self, *folders):
        self.env["PATH"] = os.pathsep.join([*map(str, folders), self.env["PATH"]])
        return self

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def run(self, command, only=None):
        self.folder = Path(tempfile.mkdtemp(prefix="run ", dir=self.root.parent))
        env = self.env | attach(self.folder, self.root, self.env, only)
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=self.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        self.code, self.output = done.returncode, done.stdout
        print(f"$ {command}\n{self.output}")
        return collect(self.folder, self.root)


def python_project(folder, env):
    return Project(folder, env).on_path(Path(sys.executable).parent)


def statuses(report):
    return {key: case.status for key, case in report.cases.items()}


def expected(sample):
    return dict(zip(sample.keys, ("failed", "passed", "skipped", "passed"), strict=True))


def reports_every_test_and_runs_a_selection(project, sample):
    report = project.run(sample.command)
    assert (statuses(report), report.unfinished, project.code) == (expected(sample), False, 0)
    assert tuple(report.cases[key].name for key in sample.keys) == sample.names
    failing, passing = sample.keys[:2]
    case = report.cases[failing]
    assert (case.file, case.not_loaded, case.whole_file) == (sample.file, False, False)
    assert "boom" in case.message
    assert "boom" in project.output

    gone = case.but(name="gone", selector=case.selector + "_gone")
    selected = project.run(sample.command, {passing: report.cases[passing], "gone": gone})
    assert (selected.cases[passing].status, selected.unfinished, project.code) == ("passed", False, 0)
    assert sample.keys[3] not in selected.cases
    # tap selects by file.
    assert failing not in selected.cases or case.runner == "tap"

    nothing = project.run(sample.command, {})
    assert (nothing.cases, nothing.unfinished, project.code) == ({}, False, 0)


def reports_twice_behind_a_wrapper(project, sample):
    twice = f"{sample.command} && {sample.command}"
    project.write({"Makefile": f"test:\n\t{twice}\n", "twice.sh": twice})
    report = project.run(sample.wrapper)
    again = {f"{key} (2)": status for key, status in expected(sample).items()}
    assert (statuses(report), report.unfinished, project.code) == (expected(sample) | again, False, 0)


def reports_what_does_not_load(project, sample):
    project.write(sample.broken | sample.missing)
    report = project.run(sample.command)
    [(key, case)] = [(key, case) for key, case in report.cases.items() if case.whole_file]
    assert (case.status, case.not_loaded) == ("failed", True)
    assert "nowhere" in case.message
    assert (report.unfinished, project.code != 0) == (sample.broken_aborts, sample.broken_aborts)
    if not sample.broken_aborts:
        assert expected(sample).items() <= statuses(report).items()
        assert sum(case.not_loaded for case in report.cases.values()) == 1 + len(sample.missing)
    assert project.run(sample.command, {key: case}).cases[key].not_loaded


def leaves_a_nested_runner_alone(project, sample):
    project.write(sample.nested)
    report = project.run(sample.command)
    assert [status for key, status in statuses(report).items() if key not in sample.keys] == ["passed"]


def does_not_hide_a_test_that_kills_its_process(project, sample):
    project.write(sample.killer)
    report = project.run(sample.command)
    failed = [key for key, case in (report.cases or {}).items() if case.status == "failed"]
    assert (report.unfinished and project.code != 0) or set(failed) - set(sample.keys)


SCENARIOS = [
    reports_every_test_and_runs_a_selection,
    reports_twice_behind_a_wrapper,
    reports_what_does_not_load,
    leaves_a_nested_runner_alone,
    does_not_hide_a_test_that_kills_its_process,
]
