"""A `status` call on a running MCP server, and what a client waits for and loads when it connects."""

import json
import statistics
import time

from support import notes_project
from support.bench import MIYABI, Row
from support.cli import miyabi
from support.mcp_client import connected
from support.repos import Repo


def measure(scratch, env):
    repo = Repo.create(scratch / "served", env, notes_project.LOCAL)
    miyabi(repo, "agent-pack")
    for number in range(20):
        miyabi(repo, "issue", "create", "--title", f"Issue {number}")
    started = time.perf_counter()
    with connected([MIYABI, "mcp"], repo.path, env) as wire:
        tools = wire.ask("tools/list")["tools"]
        ready, times = time.perf_counter() - started, []
        for _ in range(31):
            started = time.perf_counter()
            assert not wire.call("miyabi_status")["isError"]
            times.append(time.perf_counter() - started)
    call = statistics.median(times[1:])
    inputs = len(json.dumps([[tool["name"], tool["description"], tool["inputSchema"]] for tool in tools]))
    whole = len(json.dumps(tools, separators=(",", ":")))
    return [
        Row("`status` on a running MCP server, local forge", f"{call * 1000:.0f} ms", "50 ms", call <= 0.05),
        Row("Start the MCP server and list its tools", f"{ready:.1f} s", "none", True),
        Row(
            f"{len(tools)} tools: descriptions and input schemas; all",
            f"{inputs // 1000} kB; {whole // 1000} kB",
            "none",
            True,
        ),
    ]
