"""The seam between Miyabi and wherever untrusted code runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from miyabi_workspace.sandbox.hosts import Host


@dataclass(frozen=True)
class Access:
    """What one program may touch besides the system and its toolchains. `cwd` is writable unless `read_only`.

    Under a listed network it may reach `hosts` besides the user's, and with `registries` the package registries.
    Only a `set_up` gets the indexes' logins that the user has listed in `checks.env` or `sandbox.readable`.
    """

    cwd: Path
    read_only: bool = False
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    hosts: tuple[Host, ...] = ()
    registries: bool = False
    set_up: bool = False


class Sandbox(Protocol):
    @property
    def name(self) -> str:
        """`bubblewrap`, `srt`, or `none`."""

    @property
    def unconfined(self) -> str | None:
        """In a sentence for the user, what stays within untrusted code's reach; None if it is confined."""

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]: ...
