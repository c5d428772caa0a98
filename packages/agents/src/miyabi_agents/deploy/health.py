"""Ask a health URL until it answers well or time runs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import httpx

from miyabi_agents.deploy.target import Target
from miyabi_contract import Code, MiyabiError
from miyabi_github import open_client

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
    key = f"deploy.{target.name}.health_url"
    try:
        url = httpx.URL(address)
        if not url.host:
            raise httpx.InvalidURL("it has no host")
    except httpx.InvalidURL as error:
        raise MiyabiError(Code.INVALID_CONFIG, f"`{key}` is not a URL: {error}", param=key) from error
    with open_client(url, target.project.env) as client:
        yield Health(target, client, url)
