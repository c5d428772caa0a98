"""Run an environment's command. It is not sandboxed: reaching credentials and servers is its purpose."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from miyabi_agents.deploy.output import show_end
from miyabi_agents.deploy.target import Target
from miyabi_contract.secrets import redact
from miyabi_process import run
from miyabi_workspace import allowed

_KEPT_BYTES = 200_000
_SHOWN = 8000
# A shell reports a child that SIGHUP, SIGINT, SIGKILL or SIGTERM ended as 128 plus the signal.
_KILLED = (129, 130, 137, 143)


@dataclass(frozen=True)
class Ran:
    """`output` goes to the caller only: whoever can read the repository can read the record."""

    outcome: Literal["succeeded", "failed", "unknown"]
    reason: str | None
    output: str


def run_command(target: Target, folder: Path) -> Ran:
    """Carry out the deployment that the target's record says has begun."""
    project, config, deployment = target.project, target.config, target.record.history[-1]
    env = allowed(project.env, config.env) | {
        "MIYABI_ENVIRONMENT": target.name,
        "MIYABI_RELEASE": deployment.release,
        "MIYABI_PREVIOUS_RELEASE": target.record.good[-1] if target.record.good else "",
        "MIYABI_GENERATION": str(deployment.generation),
        "MIYABI_ACTION": deployment.action,
    }
    done = run(
        ["sh", "-c", config.command],
        cwd=folder,
        env=env,
        timeout=config.timeout,
        cancel=project.cancel,
        merge_stderr=True,
        keep=_KEPT_BYTES,
    )
    output = redact(done.out, project.env)[-_SHOWN:]
    if not done.ok:
        show_end(project.emit, output)
    if done.timed_out:
        return Ran("unknown", f"the command was stopped after {config.timeout:g} s", output)
    if done.code < 0 or done.code in _KILLED:
        return Ran("unknown", f"the command got a signal ({signal.strsignal(abs(done.code) % 128)})", output)
    if done.code:
        return Ran("failed", f"the command exited with {done.code}", output)
    return Ran("succeeded", None, output)
