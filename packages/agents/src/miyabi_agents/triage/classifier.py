"""A linear model of one repository's types. Importing this module imports scikit-learn."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from miyabi_github import Issue


class Classifier:
    def __init__(self, issues: Sequence[Issue], types: Sequence[str]) -> None:
        self._model = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            LogisticRegression(C=10, class_weight="balanced"),
        ).fit([f"issue {issue.title}\n{issue.body[:6000]}" for issue in issues], types)

    def predict(self, issue: Issue) -> tuple[str, float]:
        chances = self._model.predict_proba([f"issue {issue.title}\n{issue.body[:6000]}"])[0]
        return str(self._model.classes_[chances.argmax()]), float(chances.max())
