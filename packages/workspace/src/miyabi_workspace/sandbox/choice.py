"""Choose the sandbox that this machine has, or say how to get one."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_process import Cancel, scratch_folder
from miyabi_workspace.sandbox.bubblewrap import Bubblewrap, fault
from miyabi_workspace.sandbox.limits import memory_limit
from miyabi_workspace.sandbox.runner import IN_REACH, Runner, Unconfined
from miyabi_workspace.sandbox.seam import Access
from miyabi_workspace.sandbox.srt import Srt
from miyabi_workspace.sandbox.visibility import Visibility
from miyabi_workspace.settings import SandboxConfig, bytes_in

_INSTALL = {
    "bubblewrap": "Install bubblewrap, as with `sudo apt install bubblewrap`.",
    "srt": "Run `npm install --global @anthropic-ai/sandbox-runtime`."
    + (" On Linux it needs bubblewrap, socat and ripgrep." if sys.platform == "linux" else ""),
}
_ALLOW_NAMESPACES = (
    "Allow it to make user namespaces: on Ubuntu with an AppArmor profile for bwrap, "
    "and in a container with `--privileged`."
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
    runner = partial(Runner, env=env, cancel=cancel, config=config, checkout=checkout)
    tool = config.tool or ("srt" if sys.platform == "darwin" else "bubblewrap")
    bwrap, srt = (shutil.which(name, path=env.get("PATH", os.defpath)) for name in ("bwrap", "srt"))
    paths = [*readable, *(_listed(entry, env, checkout) for entry in config.readable)]
    visibility, fix = Visibility(env, checkout.resolve(), paths), _INSTALL[tool]
    problem = fault(bwrap) if bwrap else None
    if config.mode == "off":
        cause, fix = 'sandbox.mode is "off"', f"Remove sandbox.mode from {FILE_NAME}."
    elif sys.platform not in ("linux", "darwin"):
        cause, fix = (
            "Miyabi has no sandbox for this system",
            "Run Miyabi on Linux or macOS; on Windows, in WSL 2.",
        )
    elif not (program := srt if tool == "srt" else bwrap):
        cause = f"{tool} is not installed"
    elif problem:
        cause, fix = f"bubblewrap does not work here ({problem})", _ALLOW_NAMESPACES
    elif tool == "bubblewrap":
        _check_own_network(program, config)
        return runner(Bubblewrap(program, visibility, bytes_in(memory_limit(config))))
    elif trouble := _fault_of(with_srt := runner(Srt(program, visibility))):
        cause = f"srt does not work here ({trouble})"
    else:
        return with_srt
    if config.mode == "required":
        message = f'sandbox.mode is "required", but {cause}'
        raise MiyabiError(Code.SANDBOX_UNAVAILABLE, message, suggestion=fix, param="sandbox.mode")
    return runner(Unconfined(unconfined=f"{IN_REACH}, because {cause}.", broken=bool(problem), fix=fix))


def _check_own_network(program: str, config: SandboxConfig) -> None:
    """Some machines allow every namespace but the network's."""
    if config.network == "listed" and (problem := fault(program, "--unshare-net")):
        raise MiyabiError(
            Code.SANDBOX_UNAVAILABLE,
            f"The sandbox could not be set up with a network of its own: {problem}",
            suggestion=f'{_ALLOW_NAMESPACES} With sandbox.network = "open" in {FILE_NAME} it needs none, '
            "and checks reach this machine's services.",
        )


def _fault_of(runner: Runner) -> str | None:
    try:
        with scratch_folder() as empty:
            done = runner.run(["/bin/sh", "-c", ":"], Access(empty), timeout=60)
    except MiyabiError as error:
        if error.code is not Code.SANDBOX_UNAVAILABLE:
            raise
        return str(error.details["cause"]) or "it ended at once"
    return None if done.ok or done.exceeded else done.err.strip() or f"exit code {done.code}"


def _listed(entry: str, env: Mapping[str, str], checkout: Path) -> Path:
    """Need not exist: the file is shared by a team whose machines differ."""
    first, _, rest = entry.partition("/")
    return Path(env["HOME"], rest) if first in ("~", "$HOME") and "HOME" in env else checkout / entry
