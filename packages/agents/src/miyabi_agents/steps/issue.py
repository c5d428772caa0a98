"""The issue agent: classify, and leave alone what nobody approved."""

import tempfile
from pathlib import Path

from miyabi_agents import calls
from miyabi_agents.lifecycle import Seen
from miyabi_agents.project import Project
from miyabi_agents.triage import Analysis, Opinion, analyse, labels_to_add
from miyabi_agents.visit import Visit
from miyabi_contract import Code
from miyabi_engines import EngineError


def triage(visit: Visit, seen: Seen) -> None:
    analysis = classify(visit)
    if seen.approved:
        visit.held.note(visit.record.analyzing())
    elif visit.record.state == "pending":
        visit.held.note(visit.record.shelved())
    record_labels(visit, analysis)


def shelve(visit: Visit, seen: Seen) -> None:
    visit.held.save(visit.record.shelved(), "Leave the issue until someone approves it")


def classify(visit: Visit) -> Analysis:
    def ask(prompt: str) -> Opinion:
        # An empty folder: the text may be anyone's, and classifying it needs no file.
        with tempfile.TemporaryDirectory(prefix="miyabi-") as empty:
            return calls.ask(visit, "triage", prompt, Path(empty), Opinion)

    visit.say("Classifying")
    try:
        return analyse(visit.issue, visit.project.history, ask if asks_engine(visit.project) else None)
    except EngineError as error:
        if error.code not in (Code.ENGINE_FAILED, Code.ENGINE_TIMEOUT):
            raise
        visit.say(f"Classifying without the engine: {error.message}", "fallback", "warning")
        return analyse(visit.issue, visit.project.history, None)


def record_labels(visit: Visit, analysis: Analysis) -> None:
    """Stored before they are added, so that they are never mistaken for a person's."""
    visit.held.save(
        visit.record.classified(analysis, labels_to_add(visit.issue, analysis)),
        f"Classify as {analysis.type}, {analysis.priority} ({analysis.source})",
    )


def asks_engine(project: Project) -> bool:
    return project.config.triage.use_engine and project.can_ask("triage")
