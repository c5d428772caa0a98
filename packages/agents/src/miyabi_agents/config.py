"""`.miyabi.toml`: every setting, its default, and the errors of a wrong one."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from miyabi_contract.settings import FILE_NAME, FORMAT as FORMAT, Count, Seconds, Section, parse_settings
from miyabi_engines import EngineConfig
from miyabi_gate import GateConfig
from miyabi_github import ForgeKind, WorkflowConfig
from miyabi_workspace import SandboxConfig

# In a command: a shell script, or a file that is named for deploying. Not the application that it may start.
_DEPLOY_SCRIPT = re.compile(
    r"""(?<![^\s"';&|(])(?:\./)?(\w[\w./-]*\.(?:ba)?sh|(?=\S*[./])(?:\w[\w.-]*/)*deploy[\w.-]*)(?![^\s"';&|)])"""
)

Dollars = Annotated[float, Field(ge=0)]


class BudgetConfig(Section):
    per_issue: Dollars = 5
    per_day: Dollars = 50
    per_call: Annotated[float, Field(gt=0)] | None = None
    calls_per_day: Annotated[int, Field(ge=0)] = 200

    @property
    def call_cap(self) -> float:
        """By default half an issue's, so that a call which runs to its cap leaves room for another."""
        return self.per_call or self.per_issue / 2


class CommitConfig(Section):
    author: Annotated[str, Field(pattern=r"^[^<>\n]+ <[^<>\n]+>$")] | None = None
    sign_off: bool = False
    sign: bool = False
    title: str = "{type}: {title}"


class TriageConfig(Section):
    use_engine: bool = True


class EnvironmentConfig(Section):
    command: str
    health_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    health_timeout: Seconds = 60
    automatic: bool = False
    env: list[str] = []
    timeout: Seconds = 1800


class Config(GateConfig):
    format: Count = FORMAT
    forge: ForgeKind | None = None
    api_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    repo: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] | None = None
    ref_prefix: Annotated[str, Field(pattern=r"^refs(/[\w-]+)+$")] = "refs/miyabi"
    base: Annotated[str, Field(min_length=1)] | None = None
    merge: Literal["manual", "auto"] = "manual"
    engine: EngineConfig = Field(default_factory=EngineConfig)
    budget: BudgetConfig = Field(default_factory=BudgetConfig)
    commit: CommitConfig = Field(default_factory=CommitConfig)
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    triage: TriageConfig = Field(default_factory=TriageConfig)
    workflow: WorkflowConfig = Field(default_factory=WorkflowConfig)
    deploy: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], EnvironmentConfig] = {}


def load_config(root: Path) -> Config:
    """The configuration of the checkout at `root`; the defaults if it has none."""
    path = root / FILE_NAME
    config = parse_settings(path.read_bytes() if path.exists() else b"", Config)
    # A deployment runs these outside the sandbox, with the operator's credentials.
    scripts = (f"/{name}" for one in config.deploy.values() for name in _DEPLOY_SCRIPT.findall(one.command))
    protected = list(dict.fromkeys([*config.review.protected, *scripts]))
    return config.but(review=config.review.but(protected=protected))
