"""Read a git remote's URL, and go between a server's web address and its API's."""

import re
from dataclasses import dataclass, field, replace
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
    """`site` is where the server's pages would be, without any credential that the remote held.

    `alias` is the host as written, where ssh's configuration may make another of it.
    """

    host: str
    site: str
    owner: str
    name: str
    alias: str = field(default="", compare=False)

    @property
    def github_api(self) -> str | None:
        """The API, if the host is one of GitHub's own."""
        if _GITHUB.fullmatch(self.host):
            return GITHUB_API
        return f"https://api.{self.host}" if self.host.endswith(".ghe.com") else None

    def resolved(self, hostname: str) -> "Address":
        """Given where ssh really connects. A full name stays, since ssh may only take another way to that server."""
        real = replace(self, host=hostname, site=f"https://{hostname}")
        return real if "." not in self.host or self.github_api or real.github_api else self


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
    over_ssh = "ssh" in scheme and host != "github.com"
    return Address(host, site, owner, name, match["host"] if over_ssh else "")


def site_of(api_url: str) -> str:
    """Where the pages and git repositories of the server with this API are."""
    site = re.sub(r"/api/v[13]$", "", api_url.rstrip("/"))
    host = urlsplit(site).hostname or ""
    separate = host == "api.github.com" or (host.startswith("api.") and host.endswith(".ghe.com"))
    return site.replace("://api.", "://", 1) if separate else site
