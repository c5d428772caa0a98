"""`.miyabi.toml`: every setting, its default, and the errors of a wrong one."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME, Count, Seconds, Section
from miyabi_engines import EngineConfig
from miyabi_gate import GateConfig
from miyabi_github import ForgeKind
from miyabi_workspace import SandboxConfig

FORMAT = 1

Dollars = Annotated[float, Field(ge=0)]


class BudgetConfig(Section):
    per_issue: Dollars = 5
    per_day: Dollars = 50
    per_call: Annotated[float, Field(gt=0)] | None = None
    calls_per_day: Annotated[int, Field(ge=0)] = 200

    @property
    def call_cap(self) -> float:
        """By default half an issue's, so that a call which is cut off, and counts in full, leaves room for another."""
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


class WorkflowConfig(Section):
    source: str | None = None


class Config(GateConfig):
    format: Count = FORMAT
    forge: ForgeKind | None = None
    api_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    repo: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] | None = None
    ref_prefix: Annotated[str, Field(pattern=r"^refs(/[\w-]+)+$")] = "refs/miyabi"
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
    try:
        raw = tomllib.loads((root / FILE_NAME).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raw = {}
    except UnicodeDecodeError as error:
        raise MiyabiError(
            Code.INVALID_CONFIG, f"{FILE_NAME} is not UTF-8 text: {error}", suggestion="Save it as UTF-8."
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise MiyabiError(Code.INVALID_CONFIG, f"{FILE_NAME} is not valid TOML: {error}") from error
    if isinstance(stored := raw.get("format"), int) and stored > FORMAT:
        raise MiyabiError(
            Code.UNSUPPORTED_FORMAT, f"{FILE_NAME} has format {stored}; this Miyabi reads {FORMAT}"
        )
    try:
        return Config.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        raise _explain(min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")) from error


def _explain(problem: ErrorDetails) -> MiyabiError:
    path = [str(part) for part in problem["loc"]]
    key = ".".join(path)
    if problem["type"] != "extra_forbidden":
        return MiyabiError(Code.INVALID_CONFIG, f"{FILE_NAME}: `{key}`: {problem['msg']}", param=key)
    keys = setting_names(environment=path[1] if path[0] == "deploy" else "NAME")
    # The right name in the wrong table is a likelier slip than any near spelling.
    misplaced = [known for known in keys if known.rpartition(".")[2] == path[-1]]
    nearest = difflib.get_close_matches(key, misplaced or keys, n=1, cutoff=0)[0]
    return MiyabiError(
        Code.INVALID_CONFIG,
        f"{FILE_NAME}: unknown key `{key}`; the nearest real one is `{nearest}`",
        suggestion=f"Rename `{key}` to `{nearest}`, or remove it.",
        param=key,
    )


def setting_names(section: type[Section] = Config, environment: str = "NAME") -> list[str]:
    """Every table and key, dotted."""
    names = []
    for name, field in section.model_fields.items():
        names.append(name)
        candidates: tuple[Any, ...] = (field.annotation, *get_args(field.annotation))
        for inner in candidates:
            if isinstance(inner, type) and issubclass(inner, Section):
                prefix = f"{name}.{environment}" if inner is EnvironmentConfig else name
                names += [f"{prefix}.{key}" for key in setting_names(inner)]
    return names
