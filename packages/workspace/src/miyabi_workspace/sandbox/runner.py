"""Run an engine or a check: allow-listed environment, time limit, sandbox."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_process import Cancel, Completed, ProgramNotFoundError, run, spawn
from miyabi_workspace.sandbox.bubblewrap import Bubblewrap, fault
from miyabi_workspace.sandbox.environment import allowed
from miyabi_workspace.sandbox.hosts import Host, how_to_allow, parse_host
from miyabi_workspace.sandbox.machine import Machine
from miyabi_workspace.sandbox.registries import registries
from miyabi_workspace.sandbox.seam import Access, Sandbox
from miyabi_workspace.sandbox.watch import Watch
from miyabi_workspace.settings import SandboxConfig

_IN_REACH = "Engines and checks can read and write whatever you can"
_KEPT_BYTES = 4_000_000


@dataclass(frozen=True)
class Unconfined:
    """`broken` means that bubblewrap is installed and fails, as an engine's own use of it would."""

    name: str = "none"
    unconfined: str | None = f"{_IN_REACH}."
    broken: bool = False

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]:
        return list(argv)


class Pipes(NamedTuple):
    stdin: IO[bytes]
    stdout: IO[bytes]


@dataclass(frozen=True)
class Finished(Completed):
    """`refused` are hosts that it could not reach. `exceeded` completes "The command ...", if a limit ended it."""

    refused: tuple[str, ...] = ()
    exceeded: str | None = None


class _Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    fds: tuple[int, ...]
    watch: Watch
    has_network: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class Runner:
    """`env` is the operator's whole environment; a program gets only the allowed part of it.

    Every program also gets the variables in `extra_env`, and may write to the folders in `extra_writable`.
    The network and the limits in `config` hold under bubblewrap; any other sandbox sees to its own.
    A program that is missing or cannot be executed raises `ProgramNotFoundError`, with or without a sandbox.
    A fault of the machine, such as a full disk, raises `MiyabiError`.
    """

    sandbox: Sandbox
    env: Mapping[str, str] = field(repr=False)
    cancel: Cancel
    extra_env: Mapping[str, str] = field(default_factory=dict)
    extra_writable: tuple[Path, ...] = ()
    config: SandboxConfig = field(default_factory=SandboxConfig)
    checkout: Path | None = None
    locks: tuple[int, ...] = ()

    @property
    def confined(self) -> bool:
        return self.sandbox.unconfined is None

    @property
    def is_bubblewrap(self) -> bool:
        return isinstance(self.sandbox, Bubblewrap)

    @property
    def listed(self) -> bool:
        """Whether programs reach only listed hosts."""
        return self.is_bubblewrap and self.config.network == "listed"

    def require_sandbox(self, what: str) -> None:
        """Refuse to run `what` unconfined, unless the settings ask for that."""
        if (reach := self.sandbox.unconfined) and self.config.mode != "off":
            raise MiyabiError(Code.SANDBOX_UNAVAILABLE, f"{what} runs only in a sandbox. {reach}")

    def env_for(self, pass_env: Sequence[str] = ()) -> dict[str, str]:
        return allowed(self.env, pass_env) | dict(self.extra_env)

    def hosts_for(self, access: Access) -> list[Host]:
        found = registries(self.env, self.checkout) if access.registries else []
        return [*map(parse_host, self.config.hosts), *access.hosts, *found]

    def refusal(self, refused: Sequence[str]) -> str:
        return f"The sandbox refused {', '.join(refused)}. {how_to_allow(self.config.hosts, refused)}"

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
        on_output: Callable[[bytes], None] | None = None,
    ) -> Finished:
        with self._launch(argv, access, pass_env, set_env) as launch, _starting(argv[0], access):
            done = run(
                launch.argv,
                cwd=access.cwd,
                env=launch.env,
                timeout=timeout,
                cancel=self.cancel,
                stdin=stdin,
                merge_stderr=merge_stderr,
                keep=_KEPT_BYTES,
                on_output=on_output,
                pass_fds=launch.fds,
                meanwhile=launch.watch.over,
            )
        watch, output = launch.watch, done.out + done.err
        if not watch.exceeded:
            watch.machine.check_run(done)
            if not launch.has_network() and not done.timed_out:
                raise _no_network(output)
            if done.code == 1:
                self.check_started(argv, access, done.stdout + done.stderr)
        return Finished(**vars(done), refused=watch.refused(output), exceeded=watch.exceeded)

    @contextmanager
    def spawn(
        self,
        argv: Sequence[str],
        access: Access,
        *,
        stderr: IO[bytes],
        pass_env: Sequence[str] = (),
        set_env: Mapping[str, str] | None = None,
    ) -> Iterator[Pipes]:
        """A program to talk to, which ends with the block. The caller watches the time and `cancel`."""
        with self.spawn_watched(argv, access, stderr=stderr, pass_env=pass_env, set_env=set_env) as (
            pipes,
            _,
        ):
            yield pipes

    @contextmanager
    def spawn_watched(
        self,
        argv: Sequence[str],
        access: Access,
        *,
        stderr: IO[bytes],
        pass_env: Sequence[str] = (),
        set_env: Mapping[str, str] | None = None,
    ) -> Iterator[tuple[Pipes, Watch]]:
        """As `spawn`. Afterwards the watch tells what became of the program."""
        self.cancel.check()
        with self._launch(argv, access, pass_env, set_env) as launch, ExitStack() as stack:
            with _starting(argv[0], access):
                child = stack.enter_context(
                    spawn(launch.argv, cwd=access.cwd, env=launch.env, stderr=stderr, pass_fds=launch.fds)
                )
            assert child.stdin is not None
            assert child.stdout is not None
            with launch.watch.over(child.pid):
                yield Pipes(child.stdin, child.stdout), launch.watch
        if child.returncode == 1 and not launch.has_network():
            launch.watch.machine.check("", failed=True)
            raise _no_network("")

    @contextmanager
    def _launch(
        self, argv: Sequence[str], access: Access, pass_env: Sequence[str], set_env: Mapping[str, str] | None
    ) -> Iterator[_Launch]:
        watch = Watch(Machine(access), self.config if self.is_bubblewrap else None)
        env = self.env_for(pass_env) | dict(set_env or {})
        access = replace(access, writable=(*access.writable, *self.extra_writable))
        if not (self.listed and isinstance(self.sandbox, Bubblewrap)):
            yield _Launch(self.sandbox.wrap(argv, access), env, (), watch)
            return
        from miyabi_workspace.sandbox.network import private_network  # asyncio is slow to import.

        with private_network(self.hosts_for(access), self.env) as network:
            watch.refused = network.refused
            wrapped = [*self.sandbox.isolate(argv[0], access, network.files), *network.command(argv)]
            yield _Launch(
                wrapped, network.environment(env), (network.channel,), watch, lambda: network.started
            )

    def check_started(self, argv: Sequence[str], access: Access, output: bytes) -> None:
        """Raise if all that a failed run printed is bubblewrap's complaint that it could not start."""
        if not self.confined or not output.startswith(b"bwrap: ") or output.count(b"\n") > 1:
            return
        if output.startswith(b"bwrap: execvp " + os.fsencode(argv[0])):
            raise ProgramNotFoundError(argv[0])
        # The program may have printed that itself.
        again = run(self.sandbox.wrap(["/bin/sh", "-c", ":"], access), cwd=access.cwd, env={}, timeout=30)
        if not again.ok:
            raise MiyabiError(
                Code.SANDBOX_UNAVAILABLE,
                f"The sandbox could not be set up: {again.err.strip().removeprefix('bwrap: ')}",
                suggestion=f'Check that path and `sandbox.readable`, or set sandbox.mode = "off" in {FILE_NAME}.',
            )


def _no_network(output: str) -> MiyabiError:
    cause = output.strip().rpartition("\n")[2].removeprefix("bwrap: ")
    return MiyabiError(
        Code.SANDBOX_UNAVAILABLE,
        "The sandbox could not be set up with a network of its own" + (f": {cause}" if cause else ""),
        suggestion=f'Mend that, or set sandbox.network = "open" in {FILE_NAME}.',
    )


def without_colour(output: str) -> str:
    """Many projects force colour on, terminal or not."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output)


@contextmanager
def _starting(program: str, access: Access) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # The file is there, but its `#!` line is missing or names no program.
        if error.errno in (errno.ENOENT, errno.ENOEXEC) and access.cwd.is_dir():
            raise ProgramNotFoundError(program) from error
        raise


def open_runner(
    config: SandboxConfig,
    env: Mapping[str, str],
    cancel: Cancel,
    *,
    checkout: Path,
    readable: Sequence[Path] = (),
) -> Runner:
    """`checkout` is the user's own. `readable` is what every workspace needs: the mirror's objects."""
    runner = partial(Runner, env=env, cancel=cancel, config=config, checkout=checkout)
    program = shutil.which("bwrap", path=env.get("PATH", os.defpath))
    if config.mode == "off":
        cause = 'sandbox.mode is "off"'
    elif sys.platform != "linux":
        cause = "bubblewrap runs only on Linux"
    elif program is None:
        cause = "bubblewrap is not installed"
    elif problem := fault(program):
        cause = f"bubblewrap does not work here ({problem})"
    else:
        paths = [*readable, *(_listed(entry, env, checkout) for entry in config.readable)]
        return runner(Bubblewrap(program, env, checkout.resolve(), paths))
    if config.mode == "required":
        raise MiyabiError(
            Code.SANDBOX_UNAVAILABLE, f'sandbox.mode is "required", but {cause}', param="sandbox.mode"
        )
    broken = config.mode == "auto" and program is not None
    return runner(Unconfined(unconfined=f"{_IN_REACH}, because {cause}.", broken=broken))


def _listed(entry: str, env: Mapping[str, str], checkout: Path) -> Path:
    """Need not exist: the file is shared by a team whose machines differ."""
    first, _, rest = entry.partition("/")
    return Path(env["HOME"], rest) if first in ("~", "$HOME") and "HOME" in env else checkout / entry
