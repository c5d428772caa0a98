"""What a server's answer means: its next page, a rate limit, an error of the contract. No I/O."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from miyabi_contract import Code, HttpContext, MiyabiError, decoded, one_line
from miyabi_github.limits import clip

_NEXT = re.compile(r'<([^<>]+)>\s*;\s*rel="next"')
_CODES = {
    401: Code.AUTH_INVALID_TOKEN,
    403: Code.AUTH_INSUFFICIENT_PERMISSIONS,
    407: Code.NETWORK_ERROR,
    409: Code.CONFLICT,
    412: Code.CONFLICT,
    413: Code.INPUT_TOO_LARGE,
}


@dataclass(frozen=True)
class Reply:
    """Header names are in lower case. `cached` means that the server said 304 and the body is our copy."""

    method: str
    path: str
    status: int
    headers: Mapping[str, str]
    content: bytes
    cached: bool = False

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.content)
        except ValueError as error:
            raise self.error(
                Code.API_ERROR,
                f"The answer to {self.method} {self.path} is not JSON",
                "Check that `api_url` or GITHUB_API_URL names the API, and that no proxy answers in its place.",
            ) from error

    @property
    def next_page(self) -> str | None:
        match = _NEXT.search(self.headers.get("link", ""))
        return match[1] if match else None

    @cached_property
    def complaint(self) -> tuple[str, str]:
        """The server's words and its own code for them. Error bodies come in many shapes, HTML among them."""
        try:
            body = json.loads(self.content)
        except ValueError:
            text = decoded(self.content)
            return "" if text.lstrip().startswith("<") else clip(one_line(text), 300), ""
        if not isinstance(body, dict):
            return "", ""
        errors = [item if isinstance(item, dict) else {"message": item} for item in body.get("errors") or ()]
        words = [item.get("message") or f"{item.get('field', '')} {item.get('code', '')}" for item in errors]
        said = ": ".join(str(part).strip() for part in (body.get("message"), *words) if part)
        return clip(one_line(said), 500), str(
            errors[0].get("code") or errors[0].get("type") or ""
        ) if errors else ""

    def says(self, pattern: str) -> bool:
        return re.search(pattern, " ".join(self.complaint), re.IGNORECASE) is not None

    @property
    def context(self) -> HttpContext:
        request_id = self.headers.get("x-github-request-id") or self.headers.get("x-request-id", "")
        return HttpContext(self.status, request_id, self.method, self.path, self.complaint[1])

    def error(
        self, code: Code | None = None, message: str | None = None, suggestion: str | None = None
    ) -> MiyabiError:
        said = self.complaint[0]
        if needed := self.status == 403 and self.headers.get("x-accepted-github-permissions"):
            suggestion = suggestion or f"Use a token with these permissions: {one_line(needed)}."
        return MiyabiError(
            code or _CODES.get(self.status, Code.API_ERROR),
            message or f"{self.method} {self.path} was answered with {self.status}{said and f': {said}'}",
            suggestion=suggestion,
            details={"serverMessage": said} if said else None,
            http=self.context,
        )


def limit_wait(reply: Reply, now: datetime, earlier_waits: int) -> float | None:
    """The seconds that GitHub asks us to wait, or None if the reply is no rate limit."""
    headers = reply.headers
    # GraphQL reports its limits inside a 200.
    in_graphql = reply.path.endswith("/graphql") and reply.ok and reply.says(r"RATE_LIMIT")
    if reply.status not in (403, 429) and not in_graphql:
        return None
    if headers.get("retry-after", "").isdecimal():
        return max(float(headers["retry-after"]), 1)
    if is_primary_limit(reply):
        return max(int(headers["x-ratelimit-reset"]) - server_time(reply, now).timestamp(), 0) + 1
    if reply.status != 403 or reply.says(r"rate limit|abuse detection"):
        return float(60 * 2**earlier_waits)
    return None


def is_primary_limit(reply: Reply) -> bool:
    headers = reply.headers
    return headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal()


def server_time(reply: Reply, ours: datetime) -> datetime:
    """When the server answered, by its own clock, which ours may be far from."""
    try:
        return parsedate_to_datetime(reply.headers.get("date", ""))
    except ValueError:
        return ours
