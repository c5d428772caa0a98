"""Read a git remote's URL, and go between a server's web address and its API's."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

GITHUB_API = "https://api.github.com"
_URL = re.compile(
    r"(?P<scheme>https?|ssh|git|git\+ssh|ssh\+git)://(?:[^/]*@)?(?P<host>\[[^]]+]|[^/:]+)(?P<port>:\d*)?/(?P<path>.+)",
    re.IGNORECASE,
)
_SCP = re.compile(r"(?:[^/@]+@)?(?P<host>\[[^]]+]|[^/:]{2,}):(?!//)(?P<path>.+)")
# Besides the real names, the aliases that people give github.com in ~/.ssh/config to keep two accounts apart.
_GITHUB = re.compile(r"(?:www\.|ssh\.)?github\.com|github(?:\.com)?(?:[-_][\w-]+)?")


@dataclass(frozen=True)
class Address:
    """`site` is where the server's pages would be, without any credential that the remote held."""

    host: str
    site: str
    owner: str
    name: str

    @property
    def github_api(self) -> str | None:
        """The API, if the host is one of GitHub's own."""
        if _GITHUB.fullmatch(self.host):
            return GITHUB_API
        return f"https://api.{self.host}" if self.host.endswith(".ghe.com") else None


def parse_remote(url: str) -> Address | None:
    """None for a path on this machine, or a URL that names no owner and repository."""
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    parts = match["path"].strip("/").removesuffix(".git").split("/") if match else []
    if not match or len(parts) < 2:
        return None
    host, scheme = match["host"].lower(), match.groupdict().get("scheme", "ssh").lower()
    *prefix, owner, name = parts
    # An ssh port says nothing of where the web server listens.
    web = scheme in ("http", "https")
    site = "/".join([f"{scheme}://{host}{match['port'] or ''}", *prefix]) if web else f"https://{host}"
    return Address(host, site, owner, name)


def site_of(api_url: str) -> str:
    """Where the pages and git repositories of the server with this API are."""
    site = re.sub(r"/api/v[13]$", "", api_url.rstrip("/"))
    host = urlsplit(site).hostname or ""
    separate = host == "api.github.com" or (host.startswith("api.") and host.endswith(".ghe.com"))
    return site.replace("://api.", "://", 1) if separate else site
