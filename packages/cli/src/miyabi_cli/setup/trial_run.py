"""`doctor --checks`: run the set-up and the checks as the gate would, on the default branch."""

from collections.abc import Iterator
from dataclasses import replace

from miyabi_cli.failures import explain
from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Diagnosis
from miyabi_contract import Code, MiyabiError, counted
from miyabi_contract.settings import FILE_NAME
from miyabi_gate import CheckResult, Survey, check_commit, survey_commit
from miyabi_process import GitError

_LINES_SHOWN = 5


def try_checks(session: Session) -> Iterator[Diagnosis]:
    try:
        gate, base = session.project.gate_for_own_code(), session.project.base()
        yield from _found(survey_commit(gate, base))
        results = check_commit(replace(gate, ignored=lambda: _ignored(session)), base)
    except (MiyabiError, GitError) as error:
        cause = explain(error)
        yield Diagnosis(
            name="service" if (cause.param or "").startswith("services.") else "set-up",
            status="failed",
            message=cause.message,
            fix=cause.suggestion,
            code=cause.code.name,
        )
    else:
        yield from map(_diagnosis, results)


def _ignored(session: Session) -> list[str]:
    git = session.git.at(session.checkout.root)
    return git.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def _found(survey: Survey) -> Iterator[Diagnosis]:
    """Values are never shown, since a file that the settings name may hold secrets."""
    for test, needs, before in survey.tests:
        yield Diagnosis(name="suite", status="ok", message=f"{test}, from {test.source}")
        for service in needs.found.services:
            if fault := needs.absent.get(service):
                yield Diagnosis(name="service", status="warning", message=fault.message, fix=fault.suggestion)
                continue
            port = f" on port {service.port}" if service.port else ""
            message = f"{service.name}: {service.kind or f'`{service.start}`'}{port}, from {service.source}"
            yield Diagnosis(name="service", status="ok", message=message)
        for other in needs.found.containers:
            message = f"{other.name}, from {other.source}, needs Docker and is not started"
            fix = f"If the tests need it, give `start` and `ready` under [services.{other.name}] in {FILE_NAME}."
            yield Diagnosis(name="service", status="warning", message=message, fix=fix)
        for unparsed in needs.found.unparsed:
            yield Diagnosis(
                name="suite", status="warning", message=unparsed, fix="Mend it, so that it is read."
            )
        for source in dict.fromkeys(one.source for one in needs.found.variables):
            names = ", ".join(one.name for one in needs.found.variables if one.source == source)
            yield Diagnosis(name="variables", status="ok", message=f"{names}, from {source}")
        if before:
            yield Diagnosis(name="before", status="ok", message=f"`{before.command}`, from {before.source}")
    yield from (Diagnosis(name="suite", status="skipped", message=message) for message in survey.left_out)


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
    fix = "Fix it. Until then a change is ready only where the gate can tell old failures from new ones."
    return Diagnosis(name=name, status="warning", message=message, fix=fix)
