"""What triage concludes, and what it asks of an engine."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from miyabi_contract import Model
from miyabi_github.labels import IssueType, Priority, Severity

Complexity = Literal["small", "medium", "large"]
Source = Literal["labels", "form", "engine", "classifier", "rules"]


class Duplicate(Model):
    number: int
    title: str
    similarity: float


class Analysis(Model):
    """`source` and `confidence` (0 to 1) are those of the type."""

    type: IssueType
    priority: Priority
    severity: Severity
    complexity: Complexity
    source: Source
    confidence: float
    duplicates: tuple[Duplicate, ...] = ()


class Opinion(BaseModel):
    """The classification of one issue."""

    # Strict structured output takes no defaults and no open objects, yet a stray key should not cost a call.
    model_config = ConfigDict(
        extra="ignore", frozen=True, defer_build=True, json_schema_extra={"additionalProperties": False}
    )

    type: IssueType
    priority: Priority
    severity: Severity
    complexity: Complexity
    confidence: float = Field(description="The chance, from 0 to 1, that the type is right.")
