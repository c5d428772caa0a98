"""`[checks]` and `[review]`."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field

from miyabi_contract.settings import Count, Seconds, Section


def _inside(folder: str) -> str:
    path = PurePosixPath(folder.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("give a folder of the repository, relative to its root")
    return str(path)


class Commands(Section):
    """Shell commands. None leaves a check to `discover`; an empty string switches it off."""

    setup: str | None = None
    test: str | None = None
    lint: str | None = None
    types: str | None = None


class SuiteConfig(Commands):
    """The commands run in `dir`. With `paths`, the suite is skipped for a change that touches none of them."""

    dir: Annotated[str, AfterValidator(_inside)] = "."
    paths: list[str] = []


class ChecksConfig(Commands):
    """Its own commands are those of one suite at the root."""

    suites: list[SuiteConfig] = []
    extra: list[str] = []
    env: list[str] = []
    timeout: Seconds = 1800


class ReviewConfig(Section):
    """`protected` adds to the paths that are always protected."""

    min_score: Annotated[int, Field(ge=0, le=100)] = 80
    attempts: Count = 3
    protected: list[str] = []
    max_lines: Count = 2000
    follow_ups: Annotated[int, Field(ge=0)] = 5
    witness: bool = False
    strength_seconds: Annotated[int, Field(ge=0)] | None = None


class GateConfig(Section):
    """The tables of the configuration that the gate reads."""

    checks: ChecksConfig = Field(default_factory=ChecksConfig)
    review: ReviewConfig = Field(default_factory=ReviewConfig)
