"""A request to the fake, its reply, and what a hook may do with the two."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Request:
    """`path` is without `/api/v3` and the query. `status` is filled in once answered; 0 if no reply went out."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    content: bytes = field(repr=False)
    body: Any = None
    user: str | None = None
    backstage: bool = False
    git: bool = False
    write: bool = False
    status: int = 0

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    """`body` is bytes or a JSON value. Status 0 closes the connection without a word."""

    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class After:
    """Let the request take effect, then send `reply` in place of the real one."""

    reply: Reply


REFUSE = Reply(0)
DROP = After(Reply(0))


class RefusedError(Exception):
    def __init__(self, status, message, /, **error):
        body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        self.reply = Reply(status, body | ({"errors": [error]} if error else {}))


def not_found():
    return RefusedError(404, "Not Found")


def invalid(message, code="custom"):
    return RefusedError(422, "Validation Failed", code=code, message=message)
