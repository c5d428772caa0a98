"""Serve a click command tree as MCP tools. A call becomes an argv and goes to the program's own dispatch.

Nothing is raised to the client: a refused or failed call is a result with `isError` and a failure envelope.
"""

from miyabi_mcp.program import Dispatch, Document, Exit, Program, Traits
from miyabi_mcp.server import open_server
from miyabi_mcp.stdio import serve

__all__ = ["Dispatch", "Document", "Exit", "Program", "Traits", "open_server", "serve"]
