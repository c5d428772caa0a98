"""A linear model of one repository's types. Importing this module imports scikit-learn."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from miyabi_agents.triage.rules import cue_counts
from miyabi_github import Issue
from miyabi_github.labels import IssueType

_READ = 6000
_OPENING = 1500
_WEIGHTS = {"text": 1, "opening": 0.7, "title": 0.5, "cues": 0.25}
_COMMON: tuple[IssueType, ...] = ("bug", "feature", "question")
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)", re.S)


class Classifier:
    def __init__(self, issues: Sequence[Issue], types: Sequence[str]) -> None:
        words = {"ngram_range": (1, 2), "token_pattern": r"\w+|[?!]"}
        # Presence, not counts: a pasted log would drown the sentence that says what is wanted.
        views = [
            ("text", TfidfVectorizer(preprocessor=_text, binary=True, min_df=2, **words)),
            ("opening", TfidfVectorizer(preprocessor=_opening, binary=True, min_df=2, **words)),
            ("title", TfidfVectorizer(preprocessor=_title, sublinear_tf=True, **words)),
            ("cues", FunctionTransformer(_cues)),
        ]
        # Balanced, and fifty times heavier: that weakens the penalty, whose parameter scikit-learn has renamed.
        counts = Counter(types)
        weights = {name: 50 * len(types) / (len(counts) * count) for name, count in counts.items()}
        self._model = make_pipeline(
            FeatureUnion(views, transformer_weights=_WEIGHTS),
            LogisticRegression(class_weight=weights, max_iter=500),
        )
        # On a problem this small BLAS threads only wait for each other, for seconds on a busy machine.
        with threadpool_limits(1):
            self._model.fit(list(issues), list(types))

    def predict(self, issue: Issue) -> tuple[str, float]:
        chances = self._model.predict_proba([issue])[0]
        return str(self._model.classes_[chances.argmax()]), float(chances.max())


def _title(issue: Issue) -> str:
    # The marker lets a pair say "starts with how", and leaves no history without a vocabulary.
    return f"_start_ {issue.title}".lower()


def _text(issue: Issue) -> str:
    return f"{_title(issue)}\n{issue.body[:_READ].lower()}"


def _prose(issue: Issue) -> str:
    return _NOT_PROSE.sub(" ", issue.body[:_READ])


def _opening(issue: Issue) -> str:
    return f"{_title(issue)}\n{_prose(issue)[:_OPENING].lower()}"


def _cues(issues: Sequence[Issue]) -> np.ndarray:
    """The rules' keywords: what a few hundred examples are too few to teach."""
    rows = []
    for issue in issues:
        prose = _prose(issue)
        in_title = [min(count, 1) for count in cue_counts(issue.title, _COMMON).values()]
        in_body = [min(count, 3) / 3 for count in cue_counts(prose, _COMMON).values()]
        rows.append([*in_title, *in_body, "?" in issue.title, "?" in prose])
    return np.array(rows, dtype=float)
