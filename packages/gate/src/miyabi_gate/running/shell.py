"""Run one command in a checkout, with results per test switched on and the checkout's own code in front."""

import os
import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from miyabi_contract.secrets import redact
from miyabi_contract.text import without_colour
from miyabi_ecosystems import results
from miyabi_ecosystems.results.cases import Case
from miyabi_ecosystems.results.output import NOT_LOADED, count_run, named_failures
from miyabi_gate.commands import Check
from miyabi_gate.running.complaints import count_complaints
from miyabi_gate.running.prefetch import fetches, in_folder, prefetch
from miyabi_gate.running.run import Run
from miyabi_workspace import Access, Runner, remove_tree

OUTPUT_KEPT = 4000
_COVERAGE_THRESHOLD = re.compile(r"(?i)coverage.{0,120}(threshold|fail-under|not met|not reached)")
_IMPORT_ROOTS = ("src", "lib", "python", "*/src", "packages/*/src", "libs/*/src")
# With these, installers take the user's own environment for the place to install into.
_USERS_ENVIRONMENT = (
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PIP_USER",
    "PIP_TARGET",
    "PIP_PREFIX",
    "UV_SYSTEM_PYTHON",
)


def run_check(
    runner: Runner,
    check: Check,
    root: Path,
    *,
    pass_env: list[str],
    timeout: float,
    only: Mapping[str, Case] | None = None,
    log: Path | None = None,
) -> Run:
    """`only` selects tests of an earlier run. `log` is where the checkout's probes write, if it has any."""
    env = runner.env_for(pass_env)
    added = {"CI": "true"} | search_path(env, root, check.bin)
    if check.name != "setup":
        added |= _python_path(env, root / check.dir)
    is_setup = check.name == "setup"
    reports = Path(tempfile.mkdtemp(prefix="reports-", dir=root.parent))
    try:
        needed = fetches(check, root) if runner.listed and not is_setup else []
        refused = prefetch(runner, needed, root, pass_env=pass_env, set_env=added, timeout=timeout)
        added |= {name: value for fetch in needed for name, value in fetch.then.items()}
        if check.name == "test":
            added |= results.attach(reports, root, env | added, only, log)
        done = runner.run(
            in_folder(check.dir, check.command),
            Access(root, writable=(reports,), registries=is_setup, set_up=is_setup),
            timeout=timeout,
            pass_env=pass_env,
            set_env=added,
            merge_stderr=True,
        )
        report = results.collect(reports, root) if check.name == "test" else None
    finally:
        remove_tree(reports)
    output = without_colour(done.out).replace(f"{root}/", "")
    static = check.name in ("lint", "types") and not done.ok and not done.timed_out
    run = Run(
        outcome="timed-out" if done.timed_out else "passed" if done.ok else "failed",
        code=done.code,
        seconds=done.seconds,
        # Cut after redacting, so that no secret is cut in two and missed.
        output=redact(output[-4 * OUTPUT_KEPT :], runner.env)[-OUTPUT_KEPT:].strip(),
        cases=report and report.cases,
        ran=count_run(output),
        named=frozenset() if done.ok else named_failures(output),
        not_loaded=bool(NOT_LOADED.search(output) or re.search(r"error TS\d+", output)),
        short_of_coverage=not done.ok and bool(_COVERAGE_THRESHOLD.search(output)),
        stopped_early=bool(report and report.unfinished),
        complaints=dict(count_complaints(output)) if static else None,
        refused=tuple(dict.fromkeys((*refused, *done.refused))),
        exceeded=done.exceeded,
    )
    if not run.hindered:
        return run
    cause = f"It {run.exceeded}." if run.exceeded else runner.refusal(run.refused)
    return run.but(output=f"{run.output}\n{cause}".strip(), complaints=None)


def apart_from_user(runner: Runner) -> Runner:
    return replace(runner, env={name: v for name, v in runner.env.items() if name not in _USERS_ENVIRONMENT})


def search_path(env: Mapping[str, str], root: Path, folders: tuple[str, ...]) -> dict[str, str]:
    paths = [*(str(root / folder) for folder in folders), env.get("PATH", os.defpath)]
    return {"PATH": os.pathsep.join(paths)} if folders else {}


def _python_path(env: Mapping[str, str], project: Path) -> dict[str, str]:
    """PYTHONPATH comes before an editable install, which would test the user's checkout instead."""
    nested = [folder for pattern in _IMPORT_ROOTS for folder in sorted(project.glob(pattern))]
    paths = [str(folder) for folder in (*nested, project) if _is_import_root(folder)]
    paths += filter(None, [env.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)} if paths else {}


def _is_import_root(folder: Path) -> bool:
    if not folder.is_dir() or (folder / "__init__.py").exists():
        return False
    names = {path.stem for path in folder.glob("*.py")} | {
        path.parent.name for path in folder.glob("*/__init__.py")
    }
    # A `types.py` in front of the standard library would break the interpreter itself.
    return bool(names or next(folder.glob("*/*/__init__.py"), None)) and not names & sys.stdlib_module_names
