"""Run an engine or a check: allow-listed environment, time limit, sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_agents.config import SandboxConfig
from miyabi_agents.sandbox.environment import allowed
from miyabi_agents.sandbox.seam import Access, Sandbox
from miyabi_process import Cancel, Completed, run


@dataclass(frozen=True)
class Unconfined:
    name: str = "none"
    unconfined: str | None = "Engines and checks can read and write whatever you can."

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]:
        return list(argv)


@dataclass(frozen=True)
class Runner:
    """`env` is the operator's whole environment; a program gets only the allowed part of it."""

    sandbox: Sandbox
    env: Mapping[str, str] = field(repr=False)
    cancel: Cancel

    def run(
        self,
        argv: Sequence[str],
        access: Access,
        *,
        timeout: float,
        stdin: bytes = b"",
        pass_env: Sequence[str] = (),
        set_env: Mapping[str, str] | None = None,
        merge_stderr: bool = False,
    ) -> Completed:
        env = allowed(self.env, pass_env)
        return run(
            self.sandbox.wrap(argv, access),
            cwd=access.cwd,
            env=env | dict(set_env or {}),
            timeout=timeout,
            cancel=self.cancel,
            stdin=stdin,
            merge_stderr=merge_stderr,
            keep=4_000_000,
        )


def open_runner(
    config: SandboxConfig,
    env: Mapping[str, str],
    cancel: Cancel,
    *,
    checkout: Path,
    readable: Sequence[Path] = (),
) -> Runner:
    """`checkout` is the user's own. `readable` is what every workspace needs: the mirror's objects."""
    return Runner(Unconfined(), env, cancel)
