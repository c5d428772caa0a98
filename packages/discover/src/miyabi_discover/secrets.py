"""Tell a credential in free text by its shape or by the name that it is given, and hide it."""

import re
from collections.abc import Iterable
from functools import cache

HIDDEN = "[hidden]"
_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)|secret|token|authorization"
    r"|(?:api|access|private|secret|app|auth)[_ -]?key)"
)
# One of these is in every text that can match; looking for them first spares most texts the patterns.
_HINTS = ("pass", "pwd", "secret", "token", "key", "auth", "bearer", "://", "curl", "mosquitto")
_PREFIXES = (
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "sk-",
    "sk_live_",
    "npm_",
)
_ALL_HINTS = (*_HINTS, *_PREFIXES, "akia", "aiza", "eyj")
# Not the code between two strings, as in `"token=" + token + "&"`.
_QUOTED = r"[\"'`](?!\s|\+[\w.]+\+[\"'`])([^\"'`\n]+)[\"'`]"
_PATTERNS = (
    r"://[^\s:/@\"']{0,200}:([^\s/\"']{1,200})@",
    r"(?i)[?&](?:[\w-]{0,30}" + _NAME + r"|key|sid|sig|auth|appid)=([^\s&#\"'`]+)",
    r"(?i)" + _NAME + r"\d?[\"']?\]?(?:: ?\w+)?\s{0,9}(?::=|=>|[:=])\s{0,9}" + _QUOTED,
    # Unquoted, as in YAML or a shell: a digit tells a value from the name of a variable.
    r"(?im)" + _NAME + r"(?: ?[:=] ?| is )(?=[^\s\d]{0,99}\d)([^\s\"'`(\[;,&]{6,200})(?=[\s;,&\"']|$)",
    r"\b(?:Bearer|Basic) (?=[a-zA-Z]{0,99}[\d=])([\w.~+/=-]{8,})",
    r"\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])[\"']?[^\s:]{1,99}:([^\s\"']+)",
    r"(?:\bmosquitto_\w+[^\n]{0,300}? -P|\bsshpass -p|--password|--token)[ =][\"']?([^\s\"']+)",
    r"(?<![\w-])((?:"
    + "|".join(_PREFIXES)
    + r")(?=[a-z_-]{0,99}[A-Z\d])[\w-]{20,}|AKIA[A-Z\d]{16}|AIza[\w-]{35})",
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
    r"/bot(\d{6,}:[\w-]{30,})",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*((?:[A-Za-z\d+/=]+\s*)+)",
)
_SECRET_NAME = re.compile(_NAME + r"$", re.I)
_REFERENCE = re.compile(
    r"\$\{[^{}]{1,99}\}|\$\([^()]{1,99}\)|\{\{[^{}]{1,99}\}\}"
    r"|^(?:\$[A-Z_]+|%\w+%|<[\w -]+>|\{\w*\}|Bearer|Basic|__PWRD__|)\s*$"
)
_SHORTEST = 4


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_literal(value: str) -> bool:
    """False for what only stands for a secret, such as `${TOKEN}`, `{{token}}` or `<token>`."""
    return not _REFERENCE.search(value)


def may_hold_secret(text: str) -> bool:
    return any(map(text.lower().__contains__, _ALL_HINTS))


def secrets_in(text: str) -> list[str]:
    return [text[start:end] for start, end in _spans(text)]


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


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _PATTERNS]


def _spans(text: str) -> list[tuple[int, int]]:
    if not may_hold_secret(text):
        return []
    return [
        found.span(1) for pattern in _patterns() for found in pattern.finditer(text) if is_literal(found[1])
    ]


def _hide(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join(parts) + text[done:]
