"""Which forge and repository a command works on, and the token for it."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from miyabi_cli.invocation import Invocation
from miyabi_contract import Code, MiyabiError
from miyabi_github import Forge, ForgeKind, LocalForge
from miyabi_github.addresses import GITHUB_API, Address, parse_remote, site_of
from miyabi_process import ProgramNotFoundError, run

Source = Literal["flag", "config", "remote", "environment", "default"]
MAX_WAIT = 60.0
_SLUG = re.compile(r"(?!\.+/)([\w.-]+)/(?!\.+$)([\w.-]+?)(?:\.git)?", re.ASCII)
_GITHUBS_OWN = re.compile(r"https://(github|[\w-]+\.ghe)\.com", re.ASCII)
_PUBLIC = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


@dataclass(frozen=True)
class Location:
    """`source` says what named the repository. `default` means that nothing did: no remote, no forge named."""

    kind: ForgeKind
    api_url: str
    owner: str
    name: str
    source: Source


@dataclass(frozen=True)
class Token:
    """`source` is the variable or the command that it came from."""

    value: str
    source: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"


def open_forge(invocation: Invocation, *, max_wait: float = MAX_WAIT) -> Forge:
    """`max_wait` is the longest that a rate limit is waited out, in seconds."""
    return connect(invocation, locate(invocation), max_wait=max_wait)


def locate(invocation: Invocation, forge: ForgeKind | None = None) -> Location:
    """From flags (`forge` is one), configuration, the git remote, the variables, and last the local forge."""
    config, flag = invocation.config, invocation.options.repo
    if forge == "local" or (config.forge == "local" and not forge and not flag):
        return Location("local", "", "local", invocation.checkout.root.name, "flag" if forge else "config")
    env, remote = invocation.host.env, _remote(invocation)
    kind = forge or (config.forge if config.forge != "local" else None)
    if not kind and not config.api_url and remote and remote.site == site_of(env.get("GITEA_URL", "")):
        kind = "gitea"
    pair = (
        env.get("GITHUB_OWNER") and env.get("GITHUB_REPO") and f"{env['GITHUB_OWNER']}/{env['GITHUB_REPO']}"
    )
    source: Source
    if flag:
        source, (owner, name) = "flag", _split(flag, Code.INVALID_FLAG_VALUE, "--repo")
    elif config.repo:
        source, (owner, name) = "config", _split(config.repo, Code.INVALID_CONFIG, "repo")
    elif remote:
        source, owner, name = "remote", remote.owner, remote.name
    elif named := env.get("GITHUB_REPOSITORY") or pair:
        variable = "GITHUB_REPOSITORY" if env.get("GITHUB_REPOSITORY") else "GITHUB_OWNER/GITHUB_REPO"
        source, (owner, name) = "environment", _split(named, Code.INVALID_CONFIG, variable)
    else:
        root = invocation.checkout.root
        if kind or config.api_url:
            raise MiyabiError(Code.NO_REMOTE, f"{root} has no remote on {kind or config.api_url}")
        return Location("local", "", "local", root.name, "default")
    if remote and not (kind or config.api_url or remote.github_api or env.get("GITHUB_API_URL") or flag):
        raise MiyabiError(
            Code.INVALID_CONFIG,
            f"The remote is on {remote.host}, which is not known to be GitHub or Gitea; no token was sent to it",
            suggestion=f"Set GITEA_URL={remote.site} for Gitea, or GITHUB_API_URL={remote.site}/api/v3 for "
            'GitHub Enterprise. For issues on this machine, set forge = "local" in .miyabi.toml.',
            param="forge",
        )
    return Location(*_server(invocation, kind, config.api_url, remote), owner, name, source)


def locate_new(invocation: Invocation, name: str, forge: ForgeKind | None = None) -> Location:
    """Where a repository that does not exist yet would go. `connect` fills an empty owner from the token."""
    if forge == "local":
        return Location("local", "", "local", name, "flag")
    owner = invocation.host.env.get("GITHUB_OWNER", "")
    if invocation.options.repo:
        owner, name = _split(invocation.options.repo, Code.INVALID_FLAG_VALUE, "--repo")
    return Location(*_server(invocation, forge, invocation.config.api_url, None), owner, name, "flag")


def token(invocation: Invocation, location: Location) -> Token:
    """The token of a hosted forge, or `MISSING_GITHUB_TOKEN` or `MISSING_GITEA_TOKEN`.

    A stranger may have written the settings and may run the remote's host, so neither says where a token may go.
    """
    env, site = invocation.host.env, site_of(location.api_url)
    if location.kind == "gitea":
        found = _from_variables(env, "GITEA_TOKEN")
        if not found:
            raise MiyabiError(Code.MISSING_GITEA_TOKEN, "GITEA_TOKEN is not set")
        if not (_names(env, "GITEA_URL", site) or _names(env, "GITHUB_API_URL", site)):
            raise _not_the_users(site, f"set GITEA_URL={site}")
        return found
    if not (_GITHUBS_OWN.fullmatch(site) or _names(env, "GITHUB_API_URL", site)):
        # Only a stored login is for one host. `gh` gives out the variables for any.
        stored = {name: value for name, value in env.items() if name not in (*_ENTERPRISE, *_PUBLIC)}
        if site.startswith("https://") and (found := _from_gh(invocation, site, stored)):
            return found
        login = f"`gh auth login --hostname {urlsplit(site).netloc}`"
        raise _not_the_users(site, f"set GITHUB_API_URL={location.api_url}, or run {login}")
    # As with `gh`, a server of one's own has variables that never go to github.com.
    own = _ENTERPRISE if location.api_url.endswith("/api/v3") else ()
    if found := _from_variables(env, *own, *_PUBLIC) or _from_gh(invocation, site, env):
        return found
    raise MiyabiError(Code.MISSING_GITHUB_TOKEN, "GITHUB_TOKEN is not set, and `gh` is not logged in")


def _names(env: Mapping[str, str], variable: str, site: str) -> bool:
    return site_of(env.get(variable, "").strip()).lower() == site.lower()


def _from_variables(env: Mapping[str, str], *variables: str) -> Token | None:
    return next((Token(value, name) for name in variables if (value := env.get(name, "").strip())), None)


def _from_gh(invocation: Invocation, site: str, env: Mapping[str, str]) -> Token | None:
    argv = ["gh", "auth", "token", "--hostname", urlsplit(site).netloc]
    try:
        asked = run(argv, cwd=invocation.cwd, env=env, timeout=15, cancel=invocation.host.cancel)
    except ProgramNotFoundError:
        return None
    return Token(asked.out.strip(), "gh auth token") if asked.ok and asked.out.strip() else None


def _not_the_users(site: str, fix: str) -> MiyabiError:
    return MiyabiError(
        Code.INVALID_CONFIG,
        f"Only this repository names the server {site}, so no token was sent to it",
        suggestion=f"If your token is for that server, {fix}.",
        param="api_url",
    )


def connect(invocation: Invocation, location: Location, *, max_wait: float = MAX_WAIT) -> Forge:
    """The forge at `location`, closed when the invocation ends."""
    host = invocation.host
    if location.kind == "local":
        return LocalForge(
            invocation.git.at(invocation.checkout.root),
            invocation.checkout.git_dir,
            host.clock,
            invocation.writes,
        )
    secret = token(invocation, location)
    # httpx imports its own command line, rich and pygments with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from miyabi_github import Gitea, GitHub, Transport

    checkout = invocation.found_checkout
    transport = Transport(
        location.api_url,
        secret.value,
        env=host.env,
        cache=checkout.git_dir / "miyabi" / "http.sqlite3" if checkout else None,
        clock=host.clock,
        cancel=host.cancel,
        emit=invocation.emit,
        writes=invocation.writes,
        max_wait=max_wait,
        paced=location.kind == "github",
    )
    invocation.cleanup.callback(transport.close)
    adapter = GitHub if location.kind == "github" else Gitea
    owner = location.owner or adapter(transport, "", location.name).viewer().login
    return adapter(transport, owner, location.name)


def _server(
    invocation: Invocation, kind: ForgeKind | None, api_url: str | None, remote: Address | None
) -> tuple[ForgeKind, str]:
    # GITHUB_API_URL says whose token GITHUB_TOKEN is, so no remote overrides it.
    variable = invocation.host.env.get("GITHUB_API_URL", "").strip()
    if variable and not re.match(r"https?://[^/]", variable):
        raise MiyabiError(Code.INVALID_CONFIG, "GITHUB_API_URL is not an http(s) URL", param="GITHUB_API_URL")
    if kind == "gitea":
        url = api_url or (
            remote.site if remote and not remote.github_api else invocation.host.env.get("GITEA_URL")
        )
        url = url or (variable if variable.rstrip("/").endswith("/api/v1") else "")
        if not url:
            raise MiyabiError(
                Code.INVALID_CONFIG,
                "Nothing says where the Gitea server is",
                suggestion="Set `api_url` in .miyabi.toml, or GITEA_URL, to the server's address.",
                param="api_url",
            )
        return kind, f"{site_of(url)}/api/v1"
    enterprise = f"{remote.site}/api/v3" if remote and kind else None
    url = (api_url or variable or (remote and remote.github_api) or enterprise or GITHUB_API).rstrip("/")
    return kind or ("gitea" if url.endswith("/api/v1") else "github"), url


def _remote(invocation: Invocation) -> Address | None:
    """`origin`, or else the first remote that is on a server."""
    if invocation.found_checkout is None:
        return None
    urls = dict(re.findall(r"^(\S+)\t(.+?) \(fetch\)", invocation.git("remote", "--verbose"), re.MULTILINE))
    addresses = (parse_remote(urls[name]) for name in sorted(urls, key=lambda name: name != "origin"))
    address = next(filter(None, addresses), None)
    return _unaliased(invocation, address) if address and address.alias else address


def _unaliased(invocation: Invocation, address: Address) -> Address:
    """The address with the host that ssh's configuration gives it. `ssh -G` connects to nothing."""
    env = invocation.host.env
    ssh = env.get("GIT_SSH_COMMAND") or invocation.git.attempt("config", "core.sshCommand").out.strip()
    argv = ["sh", "-c", f'{ssh or "ssh"} -G -- "$0"', address.alias]
    asked = run(argv, cwd=invocation.cwd, env=env, timeout=15, cancel=invocation.host.cancel)
    found = re.search(r"^hostname ([\w.-]+)$", asked.out, re.MULTILINE)
    return address.resolved(found[1].lower()) if found else address


def _split(slug: str, code: Code, param: str) -> tuple[str, str]:
    if match := _SLUG.fullmatch(slug.strip()):
        return match[1], match[2]
    raise MiyabiError(code, f"{param} must have the form OWNER/NAME", param=param)
