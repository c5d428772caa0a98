"""Classify from the first source that answers: labels, the form, the engine, the classifier, the rules."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from miyabi_agents import prompts
from miyabi_agents.triage import rules
from miyabi_agents.triage.history import History
from miyabi_agents.triage.models import Analysis, Duplicate, Opinion, Source
from miyabi_agents.triage.stated import families, in_form, in_labels
from miyabi_contract import one_line
from miyabi_github import Issue

LABELLED = ("type", "priority", "severity")
DUPLICATE_FROM = 0.6
_NEIGHBOURS = 8
_DUPLICATES = 3
_PROMPT_BODY = 12_000
_PROMPT_EXCERPT = 300


def analyse(issue: Issue, history: History, ask: Callable[[str], Opinion] | None) -> Analysis:
    """`ask` puts a prompt to the engine; what it raises is the caller's to handle."""
    labelled = in_labels(issue.labels)
    found: dict[str, Any] = in_form(issue.body) | labelled
    similar = history.similar(issue, _NEIGHBOURS)
    opinion = ask(_prompt(issue, found, similar)) if ask and needs_opinion(issue) else None

    source: Source
    if "type" in found:
        source, confidence = "labels" if "type" in labelled else "form", 1.0
    elif opinion:
        source, confidence = "engine", _chance(opinion.confidence)
    else:
        source, found["type"], confidence = _infer_type(issue, history)
    if opinion:
        found = opinion.model_dump(exclude={"confidence"}) | found

    kind = found["type"]
    severity = found.get("severity") or rules.guess_severity(kind, issue.title, issue.body)
    return Analysis(
        type=kind,
        priority=found.get("priority") or rules.guess_priority(kind, severity, issue.title),
        severity=severity,
        complexity=found.get("complexity") or rules.guess_complexity(kind, issue.title, issue.body),
        source=source,
        confidence=round(confidence, 2),
        duplicates=tuple(
            Duplicate(number=other.number, title=other.title, similarity=round(similarity, 2))
            for other, similarity in similar[:_DUPLICATES]
            if similarity >= DUPLICATE_FROM
        ),
    )


def needs_opinion(issue: Issue) -> bool:
    """Whether `analyse` would ask the engine. Complexity has no label, and alone is not worth a call."""
    return not set(LABELLED) <= {*in_labels(issue.labels), *in_form(issue.body)}


def labels_to_add(issue: Issue, analysis: Analysis) -> list[str]:
    present = families(issue.labels)
    return [f"{family}:{getattr(analysis, family)}" for family in LABELLED if family not in present]


def _infer_type(issue: Issue, history: History) -> tuple[Source, str, float]:
    declared = rules.declared_type(issue.title)
    # A model that has seen only bugs and features can never answer "docs", whatever the title says.
    within_reach = declared is None or declared in history.learnt_types()
    if within_reach and (predicted := history.classify(issue)):
        return "classifier", *predicted
    return "rules", *rules.guess_type(issue.title, issue.body)


def _chance(claimed: float) -> float:
    return min(claimed, 1.0) if claimed > 0 else 0.0


def _prompt(issue: Issue, stated: Mapping[str, str], similar: Sequence[tuple[Issue, float]]) -> str:
    neighbours = [
        f"#{other.number} ({other.state}) {one_line(other.title)}\n"
        f"  labels: {one_line(', '.join(other.labels)) or 'none'}\n"
        f"  {one_line(other.body[:_PROMPT_EXCERPT])}"
        for other, _ in similar
    ]
    cut = "\n[cut here]" if len(issue.body) > _PROMPT_BODY else ""
    return prompts.render(
        "triage",
        number=issue.number,
        issue=prompts.quoted(f"{issue.title}\n\n{issue.body[:_PROMPT_BODY]}{cut}"),
        stated=", ".join(f"{field} is {value}" for field, value in stated.items()) or "nothing",
        similar=prompts.quoted("\n".join(neighbours)) if neighbours else "None were found.",
    )
