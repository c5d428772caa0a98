"""`[sandbox]`."""

from typing import Literal

from miyabi_contract.settings import Section


class SandboxConfig(Section):
    mode: Literal["auto", "required", "off"] = "auto"
    readable: list[str] = []
