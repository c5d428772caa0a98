"""The values that an issue's record is made of."""

import re
from typing import Any, Literal

from miyabi_contract import Code, MiyabiError, Model, Timestamp
from miyabi_gate import SuiteConfig


class Approval(Model):
    """Who allowed code to be written, and for which text."""

    by: str
    via: Literal["run", "label", "parent"]
    at: Timestamp
    title: str
    body: str


class Acceptance(Model):
    """A writer's consent to one exact edit of what a test expects."""

    id: str
    by: str
    at: Timestamp


class ProposedSuite(Model):
    """Commands that an engine proposed, and that were then seen to run tests."""

    dir: str
    setup: str
    test: str

    def config(self) -> SuiteConfig:
        return SuiteConfig(dir=self.dir, setup=self.setup, test=self.test)


class Subtask(Model):
    id: str
    title: str
    body: str
    after: tuple[str, ...] = ()


class Plan(Model):
    """Without `subtasks`, which are in dependency order, the issue is one task."""

    source: Literal["engine", "single", "parent"]
    summary: str = ""
    subtasks: tuple[Subtask, ...] = ()


class Setback(Model):
    """An error, kept so that any worker can report it again."""

    code: str
    message: str
    suggestion: str
    details: dict[str, Any]

    @staticmethod
    def of(error: MiyabiError) -> "Setback":
        return Setback(
            code=error.code.name, message=error.message, suggestion=error.suggestion, details=error.details
        )

    def advice(self, issue: int) -> str:
        return re.sub(r"\bN\b", str(issue), self.suggestion)

    def error(self) -> MiyabiError:
        code = Code.__members__.get(self.code, Code.AGENT_EXECUTION_FAILED)
        return MiyabiError(code, self.message, suggestion=self.suggestion, details=self.details)


class Pull(Model):
    """`described` is the commit whose evidence the pull request shows."""

    number: int
    url: str
    draft: bool
    described: str | None = None
