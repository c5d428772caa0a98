"""A linear model of one repository's types. Importing this module imports scikit-learn."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_pipeline
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from miyabi_github import Issue

_READ = 6000


class Classifier:
    def __init__(self, issues: Sequence[Issue], types: Sequence[str]) -> None:
        words = {"ngram_range": (1, 2), "token_pattern": r"\w+|[?!]"}
        # Presence, not counts: a pasted log would drown the sentence that says what is wanted.
        text = TfidfVectorizer(preprocessor=_text, binary=True, min_df=2, **words)
        title = TfidfVectorizer(preprocessor=_title, sublinear_tf=True, **words)
        self._model = make_pipeline(
            FeatureUnion([("text", text), ("title", title)], transformer_weights={"title": 0.5}),
            LogisticRegression(C=50, class_weight="balanced", max_iter=500),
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
