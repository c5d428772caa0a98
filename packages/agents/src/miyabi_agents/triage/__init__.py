"""Say what kind of issue this is, how urgent and how large. Nothing here writes."""

from miyabi_agents.triage.decide import analyse, labels_to_add, needs_opinion
from miyabi_agents.triage.history import History, load_history
from miyabi_agents.triage.models import Analysis, Complexity, Duplicate, Opinion, Source

__all__ = [
    "Analysis",
    "Complexity",
    "Duplicate",
    "History",
    "Opinion",
    "Source",
    "analyse",
    "labels_to_add",
    "load_history",
    "needs_opinion",
]
