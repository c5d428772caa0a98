"""`doctor --checks`: run the set-up and the checks as the gate would, on the default branch."""

from collections.abc import Iterator

from miyabi_cli.failures import explain
from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Diagnosis
from miyabi_contract import Code, MiyabiError, counted
from miyabi_contract.settings import FILE_NAME
from miyabi_gate import CheckResult, check_commit
from miyabi_process import GitError

_LINES_SHOWN = 5


def try_checks(session: Session) -> Iterator[Diagnosis]:
    try:
        results = check_commit(session.project.gate_for_own_code(), session.project.base())
    except (MiyabiError, GitError) as error:
        cause = explain(error)
        yield Diagnosis(
            name="set-up", status="failed", message=cause.message, fix=cause.suggestion, code=cause.code.name
        )
    else:
        yield from map(_diagnosis, results)


def _diagnosis(result: CheckResult) -> Diagnosis:
    name = result.name + (f" ({result.suite})" if result.suite else "")
    running = f", running {counted(result.tests, 'test')}" if result.tests is not None else ""
    if result.passed:
        return Diagnosis(name=name, status="ok", message=f"`{result.command}` passes{running}")
    ending = " / ".join(filter(None, result.output.splitlines()[-_LINES_SHOWN:]))
    message = f"`{result.command}` fails before any change{running}: {ending}"
    if result.name == "test" and not result.tests:
        fix = f"Make it work in a fresh clone, or set `setup` and `test` under [checks] in {FILE_NAME}."
        return Diagnosis(name=name, status="failed", message=message, fix=fix, code=Code.INVALID_CONFIG.name)
    fix = "Mend it. Until then a change is ready only where the gate can tell old failures from new ones."
    return Diagnosis(name=name, status="warning", message=message, fix=fix)
