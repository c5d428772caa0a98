"""A round of attempts at one commit, and its transitions. No I/O."""

from typing import Literal, Self

from miyabi_agents.records.document import Sealed
from miyabi_agents.records.parts import Setback
from miyabi_contract import Model
from miyabi_gate import Verdict


class Candidate(Sealed):
    """A commit on top of `parents`, to replace `replaces` at the branch's tip. Later attempts keep both."""

    commit: str
    parents: tuple[str, ...]
    base: str
    replaces: str | None
    summary: str = ""
    verdict: Verdict | None = None

    @property
    def passed(self) -> bool:
        return self.verdict is not None and self.verdict.passed

    def rewritten(self, commit: str, summary: str) -> Self:
        return self._with(commit=commit, summary=summary, verdict=None)

    def judged(self, verdict: Verdict) -> Self:
        return self._with(verdict=verdict)


class Cause(Model):
    """Why an open pull request needs another commit. `keys` make sure that it is answered once."""

    kind: Literal["conflict", "review", "ci"]
    keys: tuple[str, ...]
    text: str = ""


class Round(Sealed):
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

    def attempt_begun(self) -> Self:
        return self._with(
            attempts=self.attempts + 1,
            fallback=self.candidate if self.candidate and self.candidate.passed else self.fallback,
            setback=self.setback if self.candidate else None,
        )

    def attempt_failed(self, setback: Setback, feedback: str | None) -> Self:
        return self._with(setback=setback, feedback=feedback or self.feedback)

    def attempt_rejected(self, verdict: Verdict, setback: Setback, feedback: str) -> Self:
        """Work that was found on the branch counts as an attempt too."""
        return self._with(
            attempts=max(self.attempts, 1), rejected=verdict, setback=setback, feedback=feedback
        )

    def candidate_stored(self, candidate: Candidate) -> Self:
        return self._with(candidate=candidate, rejected=None, setback=None)

    def candidate_judged(self, verdict: Verdict, setback: Setback | None, feedback: str) -> Self:
        assert self.candidate is not None
        return self._with(candidate=self.candidate.judged(verdict), setback=setback, feedback=feedback)

    def restarted(self) -> Self:
        return self._with(attempts=0, setback=None)

    def overtaken(self) -> "Round":
        """Someone moved the branch first, so the work is dropped and its attempt given back."""
        return Round(cause=self.cause, attempts=max(self.attempts - 1, 0))
