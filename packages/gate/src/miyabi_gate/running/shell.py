"""Run one command in a checkout, with per-test reports switched on and the checkout's own code in front."""

import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from miyabi_contract.secrets import redact
from miyabi_gate.bench import Bench
from miyabi_gate.commands import Check
from miyabi_gate.runners.junit import read_reports
from miyabi_gate.runners.output import NOT_LOADED, count_run, named_failures
from miyabi_gate.running.complaints import count_complaints
from miyabi_gate.running.run import Run
from miyabi_process import Completed
from miyabi_workspace import Access, allowed, remove_tree, without_colour

OUTPUT_KEPT = 4000
# An old Node, a reporter of the project's own, or pytest with its JUnit plug-in off.
_REFUSED = re.compile(
    r"is not allowed in NODE_OPTIONS|must match the number of specified"
    r"|(unrecognized arguments|not found): .*--junitxml|Cannot find package 'junit'"
)
_SCRIPT = re.compile(r"(npm|pnpm|yarn|bun) (?:run )?([\w:-]+)")
_VITEST = re.compile(r"(?:(?:npx|pnpm|yarn|bunx)(?: [\w-]+)? )?vitest(?: [^;&|<>#]*)?")
_IMPORT_ROOTS = ("src", "lib", "python", "*/src", "packages/*/src", "libs/*/src")


def run_check(bench: Bench, check: Check, root: Path) -> Run:
    env = {"CI": "true"} | ({} if check.name == "setup" else _python_path(bench, root))
    reports = Path(tempfile.mkdtemp(prefix="reports-", dir=root.parent))

    def start(command: str, added: dict[str, str]) -> Completed:
        return bench.runner.run(
            ["sh", "-c", command],
            Access(root, writable=(reports,)),
            timeout=bench.config.checks.timeout,
            pass_env=bench.config.checks.env,
            set_env=env | added,
            merge_stderr=True,
        )

    try:
        if check.name != "test":
            done = start(check.command, {})
            run = _read(bench, done, root)
            static = check.name in ("lint", "types") and run.outcome == "failed"
            return run.but(complaints=dict(count_complaints(_plain(done, root)))) if static else run
        done = start(check.command + _vitest_flags(check.command, root, reports), _reporting(bench, reports))
        if not done.ok and _REFUSED.search(done.out):
            done = start(check.command, {"MIYABI_JUNIT_DIR": str(reports)})
        return _read(bench, done, root).but(cases=read_reports(reports, root))
    finally:
        remove_tree(reports)


def _plain(done: Completed, root: Path) -> str:
    return without_colour(done.out).replace(f"{root}/", "")


def _read(bench: Bench, done: Completed, root: Path) -> Run:
    output = _plain(done, root)
    # Cut after redacting, so that no secret is cut in two and missed.
    shown = redact(output[-4 * OUTPUT_KEPT :], bench.runner.env)[-OUTPUT_KEPT:].strip()
    return Run(
        outcome="timed-out" if done.timed_out else "passed" if done.ok else "failed",
        code=done.code,
        seconds=done.seconds,
        output=shown,
        ran=count_run(output),
        named=frozenset() if done.ok else named_failures(output),
        not_loaded=bool(NOT_LOADED.search(output)),
        stopped_early=bool(re.search(r"stopping after \d+ failures|!+ _pytest\.outcomes\.Exit", output)),
    )


def _passed_on(bench: Bench, name: str) -> list[str]:
    """The operator's value, if a check would have got it: ours is added to it."""
    value = allowed(bench.runner.env, bench.config.checks.env).get(name)
    return [value] if value else []


def _reporting(bench: Bench, reports: Path) -> dict[str, str]:
    """Through the environment, which reaches a runner behind make, uv, poetry or npm."""
    pytest = [shlex.quote(f"--junitxml={reports / 'pytest.xml'}"), "--continue-on-collection-errors"]
    node = [
        "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit",
        "--test-reporter-destination=" + json.dumps(str(reports / "node.xml"), ensure_ascii=False),
    ]
    return {
        "MIYABI_JUNIT_DIR": str(reports),
        "PYTEST_ADDOPTS": " ".join(_passed_on(bench, "PYTEST_ADDOPTS") + pytest),
        "NODE_OPTIONS": " ".join(_passed_on(bench, "NODE_OPTIONS") + node),
    }


def _vitest_flags(command: str, root: Path, reports: Path) -> str:
    """vitest takes reporters from no variable, so they are added where it is the whole command."""
    separator = " "
    if script := _SCRIPT.fullmatch(command):
        manifest = root / "package.json"
        text = manifest.read_text(errors="replace") if manifest.is_file() else ""
        if body := re.search(rf'"{script[2]}"\s*:\s*"(vitest[^"]*)"', text):
            command, separator = body[1], " -- " if script[1] == "npm" else " "
    flags = ["--reporter=default", "--reporter=junit", f"--outputFile.junit={reports / 'vitest.xml'}"]
    return separator + shlex.join(flags) if _VITEST.fullmatch(command) else ""


def _python_path(bench: Bench, root: Path) -> dict[str, str]:
    """PYTHONPATH comes before an editable install, which would test the user's checkout instead."""
    nested = [folder for pattern in _IMPORT_ROOTS for folder in sorted(root.glob(pattern))]
    folders = [str(folder) for folder in (*nested, root) if _is_import_root(folder)]
    paths = folders + _passed_on(bench, "PYTHONPATH")
    return {"PYTHONPATH": os.pathsep.join(paths)} if paths else {}


def _is_import_root(folder: Path) -> bool:
    if not folder.is_dir() or (folder / "__init__.py").exists():
        return False
    names = {path.stem for path in folder.glob("*.py")} | {
        path.parent.name for path in folder.glob("*/__init__.py")
    }
    # A `types.py` in front of the standard library would break the interpreter itself.
    return bool(names or next(folder.glob("*/*/__init__.py"), None)) and not names & sys.stdlib_module_names
