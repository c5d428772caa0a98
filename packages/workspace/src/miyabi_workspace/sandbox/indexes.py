"""The logins and proxies that the operator's package managers know. The proxy uses them, outside the sandbox."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from miyabi_contract import decoded
from miyabi_workspace.sandbox.environment import PROXY_VARIABLE, USERINFO, is_ordinary
from miyabi_workspace.sandbox.hosts import Host, parse_host
from miyabi_workspace.sandbox.toolchains import CREDENTIAL, settings_files

# Those that stay valid when a line is left out.
_BY_LINE = re.compile(r"pip\.conf|\.?npmrc|uv\.toml|env")
_URL_WITH_LOGIN = re.compile(r"(?i)\bhttps?://[^/\s]*@[^\s\"',|]+")
_NPM_LOGIN = re.compile(
    r"""(?im)^\s*(?:npm_config_)?(//\S+?):(_authToken|_auth|_password|username)\s*=\s*["']?([^\s"']+)"""
)
_PROXY = re.compile(r"""(?im)^\s*(?:https?[-_]?)?proxy\s*[=: ]\s*["']?([^\s"']*[.:][^\s"']+)""")
_NO_PROXY = re.compile(r"""(?im)^\s*no-?proxy\s*=\s*["']?([^\s"']+)""")
_PACKAGE = re.compile(r"\.(whl|tar\.\w+|tgz|zip|crate|metadata)$")
_PUBLIC_NPM = "registry.npmjs.org"


@dataclass(frozen=True)
class Login:
    """`below` is the path of an index. `header` is the value of `Authorization`."""

    host: Host
    tls: bool
    below: str
    header: str = field(repr=False)

    def opens(self, target: str) -> bool:
        """The index and packages, and nothing else of that host, such as the API of a forge."""
        path = unquote(target.partition("?")[0])
        if re.search(r"/\.\.|[\\;#]", path):
            return False
        return path.startswith(self.below) or bool(_PACKAGE.search(path))


def logins(env: Mapping[str, str], *, in_files: bool) -> list[Login]:
    """The most particular first."""
    texts = [value for name, value in env.items() if is_ordinary(name) and not PROXY_VARIABLE.fullmatch(name)]
    if in_files:
        texts.append("\n".join(f"{name}={value}" for name, value in env.items() if "//" in name))
        files = (text for file, text in _settings(env).items() if _is_by_line(file, env))
        texts += (re.sub(r"(?m)^\s*[#;].*", "", _PROXY.sub("", text)) for text in files)
    found: list[Login] = []
    for text in texts:
        with suppress(ValueError):
            found += (*_in_urls(text), *_in_npmrc(text, env))
    return sorted(found, key=lambda login: -len(login.below))


def settings_without_logins(env: Mapping[str, str]) -> dict[Path, str]:
    """What a sandbox shows in place of the settings files that hold a login."""

    def is_harmless(line: str) -> bool:
        return (
            not CREDENTIAL.search(re.sub(r"\w+://[^\s?]*", "", line).encode())
            and line.lstrip()[:1] not in "#;"
        )

    return {
        file: "".join(
            filter(is_harmless, _PROXY.sub("", USERINFO.sub(r"\1", text)).splitlines(keepends=True))
        )
        for file, text in _settings(env).items()
        if _is_by_line(file, env)
        and (CREDENTIAL.search(text.encode()) or "@" in "".join(_PROXY.findall(text)))
    }


def holds_logins(path: Path) -> bool:
    """Whether it is a file from which a package manager that downloads beforehand takes its logins."""
    return path.name in (
        ".netrc",
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        "credentials.toml",
        "auth.toml",
        "pip.conf",
    )


def with_their_proxy(env: Mapping[str, str]) -> Mapping[str, str]:
    """A proxy that only a package manager's settings name is the way out all the same."""
    named = {name.lower(): value for name, value in env.items() if PROXY_VARIABLE.fullmatch(name) and value}
    if named.keys() & {"http_proxy", "https_proxy", "all_proxy"}:
        return env
    text, exempt = "\n".join(_settings(env).values()), named.pop("no_proxy", "")
    if not (found := [*named.values(), *_PROXY.findall(text)]):
        return env
    return {
        **env,
        "all_proxy": _expanded(found[0], env),
        "no_proxy": ",".join([exempt, *_NO_PROXY.findall(text)]),
    }


def _settings(env: Mapping[str, str]) -> dict[Path, str]:
    texts = {}
    for file in settings_files(env):
        with suppress(OSError):
            texts[file] = decoded(file.read_bytes()).replace("\r\n", "\n")
    return texts


def _is_by_line(file: Path, env: Mapping[str, str]) -> bool:
    return bool(_BY_LINE.fullmatch(file.name)) or str(file) in env.values()


def _in_urls(text: str) -> Iterator[Login]:
    for url in _URL_WITH_LOGIN.findall(text):
        parts = urlsplit(url)
        # A Python index keeps its files beside `simple`.
        below = re.sub(r"/\+?simple$", "", parts.path.rstrip("/")) + "/"
        header = _basic(unquote(parts.username or ""), unquote(parts.password or ""))
        yield Login(parse_host(url), parts.scheme == "https", below, header)


def _in_npmrc(text: str, env: Mapping[str, str]) -> Iterator[Login]:
    places: dict[str, dict[str, str]] = {}
    for place, key, value in _NPM_LOGIN.findall(text):
        places.setdefault(place, {})[key.lower()] = _expanded(value, env)
    for place, given in places.items():
        if token := given.get("_authtoken"):
            header = f"Bearer {token}"
        elif pair := given.get("_auth"):
            header = f"Basic {pair}"
        elif password := given.get("_password"):
            header = _basic(given.get("username", ""), decoded(base64.b64decode(password), strict=True))
        else:
            continue
        parts = urlsplit(place)
        tls = f"http://{parts.netloc}" not in " ".join([text, *env.values()])
        # There, only a package with a scope can be private.
        below = "/@" if parts.hostname == _PUBLIC_NPM else parts.path.rstrip("/") + "/"
        yield Login(parse_host(f"http{'s' * tls}:{place}"), tls, below, header)


def _expanded(value: str, env: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\??\}", lambda found: env.get(found[1], ""), value)


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
