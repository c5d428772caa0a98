"""Which proxy the user's variables name for a host."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_network

_LOOPBACK = ("localhost", "127.0.0.0/8", "::1")


def proxy_for(env: Mapping[str, str], scheme: str, host: str, port: int) -> str | None:
    """Its URL. None if there is none, or the host is exempt."""

    def setting(name: str) -> str:
        return (env.get(name) or env.get(name.upper(), "")).strip()

    proxy = setting(f"{scheme}_proxy") or setting("all_proxy")
    exempt = [*_LOOPBACK, *setting("no_proxy").lower().replace(",", " ").split()]
    if not proxy or any(_covers(pattern, host, port) for pattern in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(pattern: str, host: str, port: int) -> bool:
    domain = pattern.replace("[", "").replace("]", "").lstrip("*.")
    try:
        return ip_address(host) in ip_network(domain, strict=False)
    except ValueError:
        return pattern == "*" or any(f".{name}".endswith(f".{domain}") for name in (host, f"{host}:{port}"))
