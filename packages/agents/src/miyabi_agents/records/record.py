"""The record of one issue, from which a worker anywhere can carry on, and its transitions. No I/O."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, Self

from miyabi_agents.records.document import Leased
from miyabi_agents.records.parts import Acceptance, Approval, Plan, ProposedSuite, Pull, Setback
from miyabi_agents.records.round import Candidate, Cause, Round
from miyabi_agents.records.spend import Call
from miyabi_agents.triage import Analysis
from miyabi_contract import Timestamp
from miyabi_gate import Verdict
from miyabi_github.labels import State

Intent = Literal["comment", "labels", "pull"]


class Record(Leased):
    """`state` is None for an issue that is only classified. `round` is None between rounds."""

    format: int = 2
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
    intents: tuple[Intent, ...] = ()
    comment: int | None = None
    comment_digest: str = ""
    # Label events up to these ids have been dealt with.
    last_command: int = 0
    last_trigger: int = 0

    @property
    def root(self) -> int:
        return self.parent or self.issue

    @property
    def current_round(self) -> Round:
        return self.round or Round()

    @property
    def verdict(self) -> Verdict | None:
        """The latest one."""
        if self.round and self.round.rejected:
            return self.round.rejected
        candidate = (self.round and self.round.candidate) or self.published
        return candidate.verdict if candidate else None

    def leased_at(self, now: datetime) -> Self:
        return self._with(visited_at=now)

    # What people have said.

    def approved(self, approval: Approval) -> Self:
        return self._with(approval=approval.but(via="parent") if self.parent else approval)

    def approval_checked(self, standing: Approval | None, last_trigger: int) -> Self:
        return self._with(approval=standing, last_trigger=last_trigger)

    def commands_read(self, last_command: int) -> Self:
        return self._with(last_command=last_command)

    def triage_requested(self) -> Self:
        return self._with(state="pending")

    def resumed(self) -> Self:
        return self._with(stop=None, state="reviewing" if self.pull else "analyzing")

    def restarted(self, *, issue_is_open: bool) -> Self:
        """Fresh attempts for an issue that stopped or was reopened. What it has spent stays spent."""
        record = self
        if self.state == "done" and issue_is_open:
            record = self.pull_abandoned()._with(plan=None, children=(), merged=False, deployed=False)
        elif self.stop is None:
            return self
        return record.resumed()._with(round=record.round and record.round.restarted(), follow_ups=0)

    def expectations_accepted(self, new: Iterable[Acceptance], verdict: Verdict) -> Self:
        record = self._with(accepted=(*self.accepted, *new))
        if not (self.published and self.pull):
            return record.reviewed_alone(verdict)
        published, commit = self.published, verdict.commit
        if commit != published.commit:
            # A person's commit on our branch, which a review of the pull request has judged.
            published = Candidate(commit=commit, parents=(commit,), base=verdict.base, replaces=commit)
        # The pull request no longer shows the evidence, which has the lifecycle publish it again.
        return record._with(published=published.judged(verdict), pull=self.pull.but(described=None))

    # Triage and planning.

    def classified(self, analysis: Analysis, labels: Iterable[str]) -> Self:
        labels_applied = (*self.labels_applied, *labels)
        return self._with(analysis=analysis, labels_applied=labels_applied)._intending("labels")

    def shelved(self) -> Self:
        return self._with(state=None)

    def dependencies_read(self, still_open: tuple[int, ...]) -> Self:
        state = "analyzing" if self.state in (None, "pending") else self.state
        return self._with(waiting_on=still_open, state=state)

    def analyzing(self) -> Self:
        return self._with(state="analyzing")

    def suites_proposed(self, working: tuple[ProposedSuite, ...]) -> Self:
        return self._with(proposed_suites=working)

    def planned(self, plan: Plan) -> Self:
        return self._with(plan=plan, state="analyzing" if plan.subtasks else "implementing")

    def split_into(self, children: Iterable[int]) -> Self:
        return self._with(children=tuple(children))

    def split_from(
        self, parent: "Record", approval: Approval, after: tuple[int, ...], labels: Iterable[str]
    ) -> Self:
        return self._with(
            parent=parent.issue,
            after=after,
            state=self.state if self.approval else "analyzing",
            approval=approval,
            analysis=self.analysis or parent.analysis,
            labels_applied=(*self.labels_applied, *labels),
            plan=Plan(source="parent"),
        )

    # Engine calls, and attempts at a commit.

    def call_begun(self, call: Call) -> Self:
        return self._with(calls=(*self.calls, call))

    def call_ended(self, call: Call) -> Self:
        return self._with(calls=tuple(call if entry.id == call.id else entry for entry in self.calls))

    def implementing(self) -> Self:
        return self._with(state="reviewing" if self.pull else "implementing")

    def follow_up_begun(self, cause: Cause) -> Self:
        answered = (*self.answered, *cause.keys)
        return self._with(round=Round(cause=cause), answered=answered, follow_ups=self.follow_ups + 1)

    def follow_up_dropped(self) -> Self:
        return self._with(round=None)

    def attempt_begun(self) -> Self:
        return self._with(round=self.current_round.attempt_begun())

    def attempt_withdrawn(self, before: Round | None) -> Self:
        return self._with(round=before)

    def attempt_failed(self, setback: Setback, feedback: str | None = None) -> Self:
        return self._with(round=self.current_round.attempt_failed(setback, feedback))

    def attempt_rejected(self, verdict: Verdict, setback: Setback, feedback: str) -> Self:
        return self._with(round=self.current_round.attempt_rejected(verdict, setback, feedback))

    def candidate_stored(self, candidate: Candidate) -> Self:
        return self._with(round=self.current_round.candidate_stored(candidate))

    def candidate_judged(self, verdict: Verdict, setback: Setback | None, feedback: str) -> Self:
        return self._with(round=self.current_round.candidate_judged(verdict, setback, feedback))

    def reviewed_alone(self, verdict: Verdict) -> Self:
        return self._with(reviewed=verdict)

    # The branch and the pull request.

    def pushed(self, candidate: Candidate) -> Self:
        ours = (*self.our_commits, *({candidate.commit} - {candidate.replaces}))
        record = self._with(published=candidate, round=None, our_commits=ours)
        return record if self.pull else record._intending("pull")

    def push_overtaken(self) -> Self:
        return self._with(round=self.current_round.overtaken())

    def pull_shown(self, pull: Pull) -> Self:
        return self._with(pull=pull, state="reviewing")._carried_out("pull")

    def pull_seen_open(self) -> Self:
        return self._with(abandoned_pull=None)

    def pull_seen_closed(self, number: int) -> Self:
        return self._with(abandoned_pull=number)

    def pull_abandoned(self) -> Self:
        """Ready for a new pull request, the old one being over."""
        record = self.pull_seen_closed(self.pull.number) if self.pull else self
        return record._with(pull=None, published=None, round=None, answered=(), accepted=()).analyzing()

    # Endings.

    def completed(self) -> Self:
        """Its pull request, or those of all its sub-issues, merged. An earlier stop is moot."""
        return self._with(merged=True, stop=None)

    def deployment_succeeded(self) -> Self:
        return self._with(deployed=True)

    def finished(self, *, completed: bool) -> Self:
        return self._with(state="done", merged=completed, stop=None, round=None, waiting_on=())

    def stopped(self, state: Literal["blocked", "failed"], setback: Setback) -> Self:
        return self._with(state=state, stop=setback)

    # The labels and the comment that show the record.

    def labels_shown(self) -> Self:
        return self._carried_out("labels")

    def comment_intended(self) -> Self:
        return self._intending("comment")

    def comment_posted(self, comment: int) -> Self:
        return self._with(comment=comment)._carried_out("comment")

    def comment_shown(self, digest: str) -> Self:
        return self._with(comment_digest=digest)

    def _intending(self, intent: Intent) -> Self:
        return self._with(intents=(*self._carried_out(intent).intents, intent))

    def _carried_out(self, intent: Intent) -> Self:
        return self._with(intents=tuple(other for other in self.intents if other != intent))


class ReviewRecord(Record):
    """Of a pull request that is reviewed by itself, whose number is `issue`."""

    format: int = 2
