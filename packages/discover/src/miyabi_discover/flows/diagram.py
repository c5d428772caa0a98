"""Draw which actions and entry points reach which effects."""

import re

from miyabi_contract import one_line
from miyabi_discover.flows.model import Inventory, Placed

_LONGEST_LABEL = 80
# Mermaid reads HTML, Markdown and its own syntax inside a label; a numeric entity is always text.
_MARKUP = re.compile(r"[^\w ./:,+@-]|_")


def mermaid(inventory: Inventory) -> str:
    """A Mermaid flowchart. Disabled nodes are dashed, and actions open to everyone are outlined in red."""
    lines = ["flowchart LR"]
    effects = {effect.node_id: f"e{number}" for number, effect in enumerate(inventory.effects)}
    for number, action in enumerate(inventory.actions):
        who = ", ".join(action.allowed_groups) or "everyone"
        style = _style(action) or (":::open" if action.unrestricted else "")
        lines.append(f"  a{number}([{_label(f'action {action.input_id}', who)}]){style}")
    for number, entry in enumerate(inventory.entry_points):
        label = _label(f"{entry.kind} {entry.detail or entry.type}", entry.name)
        lines.append(f"  p{number}([{label}]){_style(entry)}")
    for number, effect in enumerate(inventory.effects):
        lines.append(f"  e{number}[{_label(f'{effect.kind} {effect.detail}', effect.name)}]{_style(effect)}")
    for prefix, sources in (("a", inventory.actions), ("p", inventory.entry_points)):
        for number, source in enumerate(sources):
            lines += [f"  {prefix}{number} --> {effects[reached]}" for reached in source.reaches]
    lines += [
        "  classDef off stroke-dasharray:4 4,opacity:0.6",
        "  classDef open stroke:#c00,stroke-width:2px",
    ]
    return "\n".join(lines)


def _style(node: Placed) -> str:
    return ":::off" if node.disabled else ""


def _label(*rows: str) -> str:
    short = (one_line(row)[:_LONGEST_LABEL] for row in rows if row)
    return '"' + "<br>".join(_MARKUP.sub(lambda found: f"#{ord(found[0])};", row) for row in short) + '"'
