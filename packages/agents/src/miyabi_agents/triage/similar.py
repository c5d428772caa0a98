"""Find issues that use the same uncommon words: cosine over TF-IDF, with an inverted index."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from miyabi_github import Issue

_READ = 3000
_TITLE_WEIGHT = 3
# A template's headings, hints and checklists are the same in every issue.
_TEMPLATE = re.compile(r"<!--.*?(?:-->|\Z)|^#{1,6} [^\n]*|^[-*] \[[xX]\][^\n]*|_No response_", re.S | re.M)
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
# Chinese and Japanese have no spaces, so each overlapping pair of characters counts as a word.
_WORD = re.compile(rf"([^\W{_IDEOGRAPH}]+)|(?=([{_IDEOGRAPH}]{{2}}))")


class Index:
    def __init__(self, issues: Sequence[Issue]) -> None:
        self._issues = issues
        terms = [_terms(issue) for issue in issues]
        self._spread = Counter(term for counts in terms for term in counts)
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for at, counts in enumerate(terms):
            for term, weight in self._vector(counts).items():
                self._postings[term].append((at, weight))

    def nearest(self, issue: Issue, count: int) -> list[tuple[Issue, float]]:
        """Other issues with their similarity from 0 to 1, the most similar first."""
        scores = [0.0] * len(self._issues)
        for term, weight in self._vector(_terms(issue)).items():
            for at, other in self._postings.get(term, ()):
                scores[at] += weight * other
        scored = zip(self._issues, scores, strict=True)
        others = ((other, score) for other, score in scored if score and other.number != issue.number)
        return heapq.nlargest(count, others, key=lambda pair: pair[1])

    def _vector(self, counts: Counter[str]) -> dict[str, float]:
        # The constant keeps shared words from weighing nothing in a repository of two or three issues.
        total = len(self._issues) + 10
        weights = {
            term: (1 + math.log(count)) * math.log(total / max(self._spread[term], 1))
            for term, count in counts.items()
        }
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}


def words(text: str) -> list[str]:
    return [word or pair for word, pair in _WORD.findall(text.casefold())]


def _terms(issue: Issue) -> Counter[str]:
    return Counter(words(issue.title) * _TITLE_WEIGHT + words(_TEMPLATE.sub(" ", issue.body)[:_READ]))
