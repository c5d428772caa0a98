"""A stateful GitHub on loopback: REST, GraphQL and real bare repositories over smart HTTP. See `FakeGitHub`."""

from support.fake_github.messages import DROP, REFUSE, After, Reply, Request
from support.fake_github.server import FakeGitHub
from support.fake_github.state import ACTIONS

__all__ = ["ACTIONS", "DROP", "REFUSE", "After", "FakeGitHub", "Reply", "Request"]
