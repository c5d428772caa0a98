"""`[engine]`."""

from typing import Annotated, Literal

from pydantic import Field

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
    candidates: Annotated[int, Field(ge=1, le=8)] = 1
    also: list[EngineSettings] = []
