"""Ask a health URL until it answers well or time runs out."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from urllib import request

import httpx

from miyabi_agents.deploy.target import Target
from miyabi_contract import Code, MiyabiError

_PAUSE_SECONDS = 1
_REQUEST_SECONDS = 10


@dataclass(frozen=True)
class Health:
    target: Target
    client: httpx.Client
    url: httpx.URL

    def complaint(self) -> str | None:
        """None once the URL answers 2xx. Never quotes the URL, which may hold a credential."""
        project, limit = self.target.project, self.target.config.health_timeout
        deadline = project.clock.now() + timedelta(seconds=limit)
        while True:
            try:
                # A redirect is not followed: it may lead to a login page that answers 200.
                with self.client.stream("GET", self.url, timeout=min(limit, _REQUEST_SECONDS)) as response:
                    if response.is_success:
                        return None
                    last = f"HTTP {response.status_code}"
            except httpx.HTTPError as error:
                last = type(error).__name__
            left = (deadline - project.clock.now()).total_seconds()
            if left <= 0:
                return f"the health check did not pass in {limit:g} s ({last})"
            project.clock.sleep(min(left, _PAUSE_SECONDS), project.cancel)


@contextmanager
def open_health(target: Target, address: str) -> Iterator[Health]:
    """Entered before anything is deployed, so that a wrong setting is not taken for a sick release."""
    env, key = target.project.env, f"deploy.{target.name}.health_url"
    proxies = {name.lower()[:-6]: value for name, value in env.items() if name.lower().endswith("_proxy")}
    try:
        url = httpx.URL(address)
        if not url.host:
            raise httpx.InvalidURL("it has no host")
    except httpx.InvalidURL as error:
        raise MiyabiError(Code.INVALID_CONFIG, f"`{key}` is not a URL: {error}", param=key) from error
    direct = request.proxy_bypass_environment(url.netloc.decode(), proxies)  # type: ignore[attr-defined]
    with httpx.Client(
        trust_env=False,
        proxy=None if direct else proxies.get(url.scheme) or None,
        verify=ssl.create_default_context(cafile=env.get("SSL_CERT_FILE"), capath=env.get("SSL_CERT_DIR")),
    ) as client:
        yield Health(target, client, url)
