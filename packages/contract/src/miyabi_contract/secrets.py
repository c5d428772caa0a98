"""Find credentials in text, and keep them out of what we show."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_FORMATS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "an Anthropic key": r"sk-ant-[\w-]{24,}",
    "an OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{40,}",
    "a Google key": r"AIza[\w-]{35}",
    "a Slack token": r"xox[abeprs]-\d[\w-]{18,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"[sr]k_live_[A-Za-z0-9]{20,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"hf_[A-Za-z]{34}\b",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    # The header alone is what a parser of keys would hold.
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.{0,120}?)[A-Za-z0-9+/]{20}[\w+/=\s\\]*",
}
_FORMAT = re.compile("(?<![A-Za-z0-9])(?:" + "|".join(f"({pattern})" for pattern in _FORMATS.values()) + ")")
_ASSIGNED = re.compile(
    r"""(?i:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|secret[_-]?key)["']?\s{0,3}[:=]\s{0,3}"""
    r"""(?:["']([\w+/=!@#%^&*-]{20,200})["']|(?<==)([A-Za-z0-9+/_-]{20,200})$)"""
    r"|://[\w.-]{1,64}:([\w%+=-]{12,200})@",
    re.M,
)
_SECRET_NAME = re.compile(r"(?:TOKEN|SECRET|PASSWORD|_KEY|_PAT)$")
_SECRET = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?<![A-Z])(AUTH|PAT|(API)?KEY|HEADERS)(?![A-Z])"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Shorter values are flags and placeholders, which occur in ordinary text.
SHORTEST_SECRET = 8
_BLANK = re.compile(r"x{12}|0{12}", re.I)
_SAMPLE = re.compile(r"example|sample|dummy|fake|placeholder|your|change", re.I)


@dataclass(frozen=True)
class Secret:
    what: str
    offset: int
    value: str = field(repr=False)


def find_secrets(text: str, env: Mapping[str, str], *, samples: bool = False) -> Iterator[Secret]:
    """`samples` is for tests, docs and lock files, which are full of made-up passwords and of hashes."""
    for name, value in env.items():
        if _SECRET_NAME.search(name) and len(value) >= 16 and value[0] != "/" and value in text:
            yield Secret(f"the value of {name}", text.index(value), value)
    for match in _FORMAT.finditer(text):
        if not _BLANK.search(match[0]) and not (samples and _SAMPLE.search(match[0])):
            yield Secret(list(_FORMATS)[(match.lastindex or 1) - 1], match.start(), match[0])
    for match in () if samples else _ASSIGNED.finditer(text):
        if _looks_random(value := match[match.lastindex or 0]):
            yield Secret("a password or token", match.start(), value)


def redact(text: str, env: Mapping[str, str]) -> str:
    for value in sorted({secret.value.strip() for secret in find_secrets(text, env)}, key=len, reverse=True):
        text = text.replace(value, "[redacted]")
    return without_secrets(text, env)


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET.search(name))


def without_secrets(text: str, env: Mapping[str, str]) -> str:
    """`text` with the value of each secret variable, and each password of a URL, replaced by its name."""
    found = [(password, name) for name, value in env.items() for password in _URL_PASSWORD.findall(value)]
    found += [
        (value.strip(), name)
        for name, value in env.items()
        # A path or a number is a setting about a secret, such as SSH_AUTH_SOCK.
        if _SECRET.search(name.upper()) and not re.fullmatch(r"/[\w.-]+/[\w./-]*|\d+", value)
    ]
    for value, name in sorted(found, key=lambda pair: -len(pair[0])):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, f"[redacted {name}]")
    return text


def _looks_random(value: str) -> bool:
    """Words and names seldom switch between letters and digits."""
    switches = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value))
    return switches >= 4 and len(set(value)) >= 10 and not _SAMPLE.search(value)
