"""The one scanner for credentials in text: to block a change, and to keep them out of what we show."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from miyabi_contract import secret_patterns as patterns

# Shorter values are flags and placeholders, which occur in ordinary text.
SHORTEST_SECRET = 8
_SHORTEST_SURE = 16
_VARIABLE = r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?<![A-Z])(AUTH|PAT|(API)?KEY|HEADERS)(?![A-Z])"
_SURE_VARIABLE = r"(?:TOKEN|SECRET|PASSWORD|_KEY|_PAT)$"
_ANY_FORMAT = "(?<![A-Za-z0-9])(?:" + "|".join(f"({pattern})" for pattern in patterns.FORMATS.values()) + ")"
_SAMPLE = r"(?i)example|sample|dummy|fake|placeholder|your|change"
# Compiled on first use, since most commands scan nothing.
_compiled = cache(re.compile)


@dataclass(frozen=True)
class Secret:
    """One that is not `sure` is hidden, but blocks nothing. `variable` is the operator's that holds it."""

    what: str
    offset: int
    value: str = field(repr=False)
    sure: bool = True
    variable: str | None = None


def find_secrets(
    text: str, env: Mapping[str, str], *, samples: bool = False, suspects: bool = False
) -> Iterator[Secret]:
    """`samples` is for tests, docs and lock files, which are full of made-up passwords and of hashes.

    `suspects` adds whatever is merely named or placed like a credential.
    """
    yield from _of_variables(text, env)
    if not may_hold_secret(text):
        return
    for match in _compiled(_ANY_FORMAT).finditer(text):
        if not re.search("(?i)x{12}|0{12}", match[0]) and not (samples and re.search(_SAMPLE, match[0])):
            yield Secret(list(patterns.FORMATS)[(match.lastindex or 1) - 1], match.start(), match[0])
    for match in () if samples else _compiled(patterns.ASSIGNED).finditer(text):
        if _looks_random(value := match[group := match.lastindex or 0]):
            yield Secret("a password or token", match.start(group), value)
    for pattern in patterns.SUSPECTS if suspects else ():
        found = (match for match in _compiled(pattern).finditer(text) if is_literal(match[1]))
        yield from (Secret("a credential", match.start(1), match[1], sure=False) for match in found)


def redact(text: str, env: Mapping[str, str]) -> str:
    """`text` with each secret replaced wherever it recurs. The value of a variable gives way to its name."""
    for secret in sorted(find_secrets(text, env), key=lambda secret: -len(secret.value.strip())):
        text = text.replace(
            secret.value.strip(), f"[redacted {secret.variable}]" if secret.variable else "[redacted]"
        )
    return text


def may_hold_secret(text: str) -> bool:
    return any(map(text.lower().__contains__, patterns.HINTS))


def is_secret_variable(name: str) -> bool:
    return bool(_compiled(_VARIABLE).search(name))


def is_secret_name(name: str) -> bool:
    """Of a field or a setting."""
    return bool(_compiled(f"(?i){patterns.NAME}$").search(name))


def is_literal(value: str) -> bool:
    return not _compiled(patterns.REFERENCE).search(value)


def _of_variables(text: str, env: Mapping[str, str]) -> Iterable[Secret]:
    for name, whole in env.items():
        values = _compiled(r"://[^/\s:@]*:([^/\s@]+)@").findall(whole)
        # A path or a number is a setting about a secret, such as SSH_AUTH_SOCK.
        if is_secret_variable(name.upper()) and not re.fullmatch(r"/[\w.-]+/[\w./-]*|\d+", whole):
            values.append(whole.strip())
        for value in (value for value in values if len(value) >= SHORTEST_SECRET and value in text):
            sure = len(value) >= _SHORTEST_SURE and value[0] != "/" and bool(re.search(_SURE_VARIABLE, name))
            yield Secret(f"the value of {name}", text.index(value), value, sure, name)


def _looks_random(value: str) -> bool:
    """Words and names seldom switch between letters and digits."""
    switches = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value))
    return switches >= 4 and len(set(value)) >= 10 and not re.search(_SAMPLE, value)
