"""The record of one issue: all that a worker anywhere needs to carry on with it."""

import re
from typing import Any, Literal

from miyabi_agents.records.held import Leased
from miyabi_agents.records.spend import Call
from miyabi_agents.triage import Analysis
from miyabi_contract import Code, MiyabiError, Model, Timestamp
from miyabi_gate import SuiteConfig, Verdict
from miyabi_github.labels import State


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


class Candidate(Model):
    """A commit on top of `parents`, to replace `replaces` at the branch's tip. Later attempts keep both."""

    commit: str
    parents: tuple[str, ...]
    base: str
    replaces: str | None
    summary: str = ""
    verdict: Verdict | None = None


class Cause(Model):
    """Why an open pull request needs another commit. `keys` make sure that it is answered once."""

    kind: Literal["conflict", "review", "ci"]
    keys: tuple[str, ...]
    text: str = ""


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


class Round(Model):
    """The attempts at one commit: the first, or an answer to `cause`.

    `fallback` is a pass that was sent back to be mended; it is published if nothing better comes.
    `rejected` is the verdict on a last attempt that broke a Diff rule, whose commit is never pushed.
    """

    cause: Cause | None = None
    attempts: int = 0
    candidate: Candidate | None = None
    fallback: Candidate | None = None
    rejected: Verdict | None = None
    feedback: str = ""
    setback: Setback | None = None


class Pull(Model):
    """`described` is the commit whose evidence the pull request shows."""

    number: int
    url: str
    draft: bool
    described: str | None = None


class Record(Leased):
    """`state` is None for an issue that is only classified. `round` is None between rounds."""

    issue: int
    state: State | None = None
    approval: Approval | None = None
    analysis: Analysis | None = None
    labels_applied: tuple[str, ...] = ()
    plan: Plan | None = None
    parent: int | None = None
    children: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    waiting_on: tuple[int, ...] = ()
    round: Round | None = None
    published: Candidate | None = None
    pull: Pull | None = None
    accepted: tuple[Acceptance, ...] = ()
    # The last verdict, in the record of a pull request that was reviewed by itself.
    reviewed: Verdict | None = None
    # None until an engine has been asked for some; empty if it had none that work.
    proposed_suites: tuple[ProposedSuite, ...] | None = None
    answered: tuple[str, ...] = ()
    follow_ups: int = 0
    # A pull request that is over. A new start may replace its commits only if all are among `our_commits`.
    abandoned_pull: int | None = None
    our_commits: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    stop: Setback | None = None
    merged: bool = False
    deployed: bool = False
    visited_at: Timestamp | None = None
    # The write about to be made. Whoever finds one here reads the forge back first.
    intents: tuple[Literal["comment", "labels", "pull"], ...] = ()
    comment: int | None = None
    comment_digest: str = ""
    # Label events up to these ids have been dealt with.
    last_command: int = 0
    last_trigger: int = 0

    @property
    def root(self) -> int:
        return self.parent or self.issue

    @property
    def verdict(self) -> Verdict | None:
        """The latest one."""
        if self.round and self.round.rejected:
            return self.round.rejected
        candidate = (self.round and self.round.candidate) or self.published
        return candidate.verdict if candidate else None

    def without(self, intent: str) -> tuple[str, ...]:
        return tuple(other for other in self.intents if other != intent)
