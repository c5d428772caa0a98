"""Miyabi's entries among each agent's hooks."""

import re
import shlex
from typing import Any, NamedTuple

from miyabi_cli.pack import keys
from miyabi_cli.pack.servers import NAME, Launcher

_SECONDS = 1800


class Hooks(NamedTuple):
    """`stop` is the event before the agent stops. `second` is one second in the unit of its time limits."""

    config: str
    stop: str
    second: int = 1


HOOKS = {
    "claude": Hooks(".claude/settings.json", "Stop"),
    "codex": Hooks(".codex/hooks.json", "Stop"),
    "gemini": Hooks(".gemini/settings.json", "AfterAgent", 1000),
}


def with_hooks(agent: str, launcher: Launcher | None, text: str | None) -> str:
    """`text` with ours after the user's own hooks. One that starts Miyabi in any way is left as it is."""
    text = text if text and text.strip() else "{}\n"
    # The first notes where the agent began, so that committing does not escape the second.
    for event in ("SessionStart", HOOKS[agent].stop):
        groups = keys.table_at(keys.parse_json(text), ["hooks"]).get(event, [])
        if not isinstance(groups, list):
            raise ValueError(f"`hooks.{event}` is not a list")
        if not any(re.search(rf"{NAME}.* prove .*--hook[ =]{agent}", str(group)) for group in groups):
            text = keys.append_json(text, ["hooks", event], {"hooks": [_handler(agent, launcher)]})
    return text


def _handler(agent: str, launcher: Launcher | None) -> dict[str, Any]:
    command = shlex.join([*(launcher() if launcher else [NAME]), "prove", "--hook", agent])
    # A hook runs in whichever folder the agent has moved to.
    command = re.sub(r"^('?)\./", r'"$(git rev-parse --show-toplevel)"\1/', command)
    return {"type": "command", "command": command, "timeout": _SECONDS * HOOKS[agent].second}
