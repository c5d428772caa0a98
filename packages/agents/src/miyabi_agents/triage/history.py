"""A repository's own issues as evidence. Each part is built once, when it is first needed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from miyabi_agents.triage.similar import Index
from miyabi_agents.triage.stated import in_labels
from miyabi_github import Forge, ForgeKind, Issue

if TYPE_CHECKING:
    from miyabi_agents.triage.classifier import Classifier

# On GitHub pull requests count too, so this is four requests at most.
_SPAN: dict[ForgeKind, int] = {"github": 400, "gitea": 1000, "local": 2000}
MIN_OF_A_TYPE = 5
MIN_LABELLED = 30


class History:
    """Safe to share between threads. `read` is called at most once, unless it fails."""

    def __init__(self, read: Callable[[], Iterable[Issue]]) -> None:
        self._read = read
        self._lock = threading.Lock()

    def similar(self, issue: Issue, count: int) -> list[tuple[Issue, float]]:
        with self._lock:
            index = self._index
        return index.nearest(issue, count)

    def learnt_types(self) -> set[str]:
        """The types with enough labelled issues to learn from."""
        with self._lock:
            return set(self._examples.values())

    def classify(self, issue: Issue) -> tuple[str, float] | None:
        """A type and its chance. None without scikit-learn or enough labelled issues."""
        with self._lock:
            # Its label has been removed since we read it, and the model would only hand it back.
            classifier = None if issue.number in self._examples else self._classifier
        return classifier.predict(issue) if classifier else None

    @cached_property
    def _issues(self) -> list[Issue]:
        return list(self._read())

    @cached_property
    def _index(self) -> Index:
        return Index(self._issues)

    @cached_property
    def _examples(self) -> dict[int, str]:
        typed = {
            issue.number: kind for issue in self._issues if (kind := in_labels(issue.labels).get("type"))
        }
        counts = Counter(typed.values())
        kept = {number: kind for number, kind in typed.items() if counts[kind] >= MIN_OF_A_TYPE}
        return kept if len(kept) >= MIN_LABELLED and len(set(kept.values())) > 1 else {}

    @cached_property
    def _classifier(self) -> "Classifier | None":
        if not self._examples or find_spec("sklearn") is None:
            return None
        from miyabi_agents.triage.classifier import Classifier

        issues = [issue for issue in self._issues if issue.number in self._examples]
        return Classifier(issues, [self._examples[issue.number] for issue in issues])


def load_history(forge: Forge) -> History:
    """The forge's newest issues, open and closed. Nothing is read until it is needed."""
    return History(lambda: forge.recent_issues(_SPAN[forge.kind]))
