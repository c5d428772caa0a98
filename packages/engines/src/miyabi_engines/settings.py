"""`[engine]`."""

from typing import Literal

from miyabi_contract.settings import Seconds, Section

EngineName = Literal["claude", "codex", "acp", "command"]


class EngineSettings(Section):
    name: EngineName | None = None
    model: str | None = None
    command: list[str] = []
    ask: list[str] = []
    args: list[str] = []
    env: list[str] = []
    timeout: Seconds = 1800


class EngineConfig(EngineSettings):
    review: EngineSettings | None = None
