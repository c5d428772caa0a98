"""Hide the credentials in free text, and the known ones wherever they recur."""

from collections.abc import Iterable

from miyabi_contract.secrets import find_secrets

HIDDEN = "[hidden]"
_SHORTEST = 4


def secrets_in(text: str) -> list[str]:
    return [text[start:end] for start, end in dict.fromkeys(_spans(text))]


def redact(text: str) -> str:
    """`text` without the credentials that can be recognised in it."""
    return _hide(text, _spans(text))


class Mask:
    """Hides known values wherever they recur, as a password does when it is also a client's name."""

    def __init__(self, values: Iterable[str]) -> None:
        # Indexed by their beginnings, so that the cost does not grow with their number.
        self._by_start: dict[str, set[str]] = {}
        for value in values:
            if len(value) >= _SHORTEST:
                self._by_start.setdefault(value[:_SHORTEST], set()).add(value)
        self._done: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        if text not in self._done:
            known = [
                (start, start + len(value))
                for start in range(len(text) if self._by_start else 0)
                for value in self._by_start.get(text[start : start + _SHORTEST], ())
                if text.startswith(value, start)
            ]
            self._done[text] = _hide(text, known + _spans(text))
        return self._done[text]


def _spans(text: str) -> list[tuple[int, int]]:
    return [
        (found.offset, found.offset + len(found.value)) for found in find_secrets(text, {}, suspects=True)
    ]


def _hide(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join(parts) + text[done:]
