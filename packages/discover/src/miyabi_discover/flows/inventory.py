"""From a file to its inventory."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import get_args

from miyabi_discover.flows import boundary
from miyabi_discover.flows.credentials import find_leaks
from miyabi_discover.flows.expand import INSTANCE, Node, expand
from miyabi_discover.flows.export import Export, load, string
from miyabi_discover.flows.findings import about, about_entry
from miyabi_discover.flows.miakapi import read_miakapi
from miyabi_discover.flows.model import (
    Effect,
    EntryPoint,
    Finding,
    Flow,
    Inventory,
    Severity,
    Source,
    TypeCount,
)
from miyabi_discover.flows.mqtt import read_mqtt
from miyabi_discover.flows.reach import Reach
from miyabi_discover.flows.scope import WHOLE
from miyabi_discover.flows.wiring import Wiring, dangling, wire
from miyabi_discover.secrets import Mask

_INSTANCES = "subflow instance"
_STRUCTURE = (
    "tab",
    "group",
    "junction",
    "subflow",
    _INSTANCES,
    "global-config",
    "link in",
    "link out",
    "link call",
)
_MODELLED = boundary.TYPES | {*_STRUCTURE, "mqtt-broker", "tls-config", "initMiakapi", "onUserAction"}
# The fields that the inventory shows, where an unknown value leaves a gap in it.
_SHOWN = {
    "mqtt in": ("topic",),
    "mqtt out": ("topic",),
    "mqtt-broker": ("broker", "port"),
    "http in": ("url",),
    "http request": ("url",),
    "exec": ("command",),
    "onUserAction": ("inputID",),
}
_CONFIGS = {"http request": ("tls", "proxy"), "api-call-service": ("server",)}
_GRAVITY = {severity: rank for rank, severity in enumerate(get_args(Severity))}
_UNKNOWN = re.compile(r"\$\{[^{}]+\}")


def read_flows(path: Path) -> Inventory:
    """Take stock of a Node-RED export. No secret's value is in the result."""
    export = load(path)
    nodes = expand(export)
    leaks = find_leaks(export, nodes)
    mask = Mask(leaks.values)
    for node in nodes:
        node.mask = mask
    wiring = wire(export, nodes)
    effects = {node: effect for node in nodes if (effect := _effect(node))}
    as_source = _tracer(export, nodes, wiring, effects)
    mqtt, miakapi = read_mqtt(nodes), read_miakapi(nodes, as_source)
    counts = Counter(_counted_as(export, entry["type"]) for entry in export.entries)
    census = [
        TypeCount(type=kind, count=n) for kind, n in sorted(counts.items(), key=lambda c: (-c[1], c[0]))
    ]
    findings = [
        *leaks.findings(mask),
        *miakapi.findings,
        *mqtt.findings,
        *wiring.findings,
        *export.findings,
        *_gaps(export, nodes),
    ]
    unique = {(found.kind, found.node_id, found.subject): found for found in findings}
    return Inventory(
        node_count=len(export.entries),
        flows=tuple(_flows(export, nodes)),
        brokers=tuple(mqtt.brokers),
        topics=tuple(mqtt.topics),
        homes=tuple(miakapi.homes),
        variables=tuple(miakapi.variables),
        actions=tuple(miakapi.actions),
        notifications=tuple(miakapi.notifications),
        entry_points=tuple(_entry_points(nodes, as_source)),
        effects=tuple(effects.values()),
        modelled=tuple(count for count in census if count.type in _MODELLED),
        unmodelled=tuple(count for count in census if count.type not in _MODELLED),
        findings=tuple(sorted(unique.values(), key=lambda found: _GRAVITY[found.severity])),
    )


def _counted_as(export: Export, kind: str) -> str:
    definition = export.by_id.get(kind.removeprefix(INSTANCE)) if kind.startswith(INSTANCE) else None
    return _INSTANCES if definition and definition["type"] == "subflow" else kind


def _flows(export: Export, nodes: list[Node]) -> Iterator[Flow]:
    sizes = Counter(string(entry.get("z")) for entry in export.entries)
    for tab in nodes:
        if tab.type == "tab":
            yield Flow(id=tab.id, label=tab.text("label"), disabled=tab.disabled, node_count=sizes[tab.id])


def _effect(node: Node) -> Effect | None:
    if not (found := boundary.as_effect(node)):
        return None
    kind, detail = found
    return Effect(
        node_id=node.id,
        disabled=node.disabled,
        kind=kind,
        type=node.type,
        name=node.text("name"),
        detail=detail,
    )


def _tracer(
    export: Export, nodes: list[Node], wiring: Wiring, effects: dict[Node, Effect]
) -> Callable[[Node], Source]:
    """An effect is labelled with its place in the list, and an unmodelled node with its type."""
    names = [effect.node_id for effect in effects.values()]
    labels: dict[Hashable, int | str] = {node: place for place, node in enumerate(effects)}
    labels |= {node: node.type for node in nodes if _counted_as(export, node.type) not in _MODELLED}
    reach = Reach(wiring.edges, labels)

    def as_source(node: Node) -> Source:
        found = reach(node)
        places = sorted(label for label in found if isinstance(label, int))
        return Source(
            node_id=node.id,
            disabled=node.disabled,
            name=node.text("name"),
            reaches=tuple(names[place] for place in places),
            unmodelled=tuple(sorted(label for label in found if isinstance(label, str))),
        )

    return as_source


def _entry_points(nodes: list[Node], as_source: Callable[[Node], Source]) -> Iterator[EntryPoint]:
    for node in nodes:
        if found := boundary.as_entry(node):
            kind, detail = found
            yield EntryPoint(**dict(as_source(node)), kind=kind, type=node.type, detail=detail)


def _gaps(export: Export, nodes: list[Node]) -> Iterator[Finding]:
    """What the export refers to and does not hold, and what it holds and never runs."""
    used = {node.inside.definition["id"] for node in nodes if node.inside}
    absent_tabs = Counter(z for node in nodes if (z := string(node.entry.get("z"))) and z not in export.by_id)
    # Once a tab, since an export of selected nodes never has theirs.
    for tab, count in absent_tabs.items():
        message = f"This tab is not in the export, though {count} of its nodes are; its variables are unknown"
        yield about_entry("dangling_reference", tab, message).but(severity="note")
    for node in nodes:
        if node.type == "subflow" and node.id not in used:
            yield about(
                node, "unused_subflow", f"The subflow '{node.text('name')}' has no instance and never runs"
            )
        for key in _CONFIGS.get(node.type, ()):
            if node.exact(key) and not node.frame.find(node.exact(key)):
                yield dangling(node, f"{key} configuration", node.exact(key))
        for key in _SHOWN.get(node.type, ()):
            if WHOLE.fullmatch(string(node.entry.get(key))) and _is_unknown(node.exact(key)):
                message = f"Its {key} is {node.text(key)}, whose value is not in the export"
                yield about(node, "unresolved_variable", message, key)


def _is_unknown(value: str) -> bool:
    return bool(WHOLE.fullmatch(value) or _UNKNOWN.search(value))
