import click

from miyabi_cli.command import Done, command
from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Diagnosis
from miyabi_cli.setup.doctor import examine
from miyabi_contract import Code, MiyabiError, Plannable, one_line, plain


class Health(Plannable):
    checks: tuple[Diagnosis, ...]


def _pretty(health: Health) -> str:
    lines = []
    for check in health.checks:
        lines.append(f"{check.status:<8} {check.name:<12} {one_line(check.message)}")
        lines += [f"{'':<21} fix: {one_line(check.fix)}"] if check.fix else []
    return "\n".join(lines)


@command("doctor", result=Health, pretty=_pretty)
@click.option("--checks", is_flag=True, help="Also run the set-up and the checks on the default branch.")
@click.option("--dry-run", is_flag=True, help="Do not try the push and the writes; list them.")
def main(session: Session, checks: bool) -> Done:
    """It spends nothing and leaves nothing behind: a trial ref is deleted again. Warnings do not fail it."""
    health = Health(checks=tuple(examine(session, run_checks=checks)))
    if failed := [check for check in health.checks if check.status == "failed"]:
        fixes = " ".join(check.fix or "" for check in failed)
        if session.options.output.format in ("pretty", "table"):
            fixes = "Apply the fixes above, then run `miyabi doctor` again."
            session.progress.clear()
            session.host.stdout.write(_pretty(health) + "\n")
            session.host.stdout.flush()
        raise MiyabiError(
            Code.DOCTOR_FAILED,
            f"Failed checks: {', '.join(check.name for check in failed)}",
            suggestion=fixes,
            details=plain(health),
        )
    warnings = sum(check.status == "warning" for check in health.checks)
    return Done(
        health, f"Every check passed; {warnings} with a warning" if warnings else "Every check passed"
    )
