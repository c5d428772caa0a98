"""Brokers, and every use of a topic."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from miyabi_discover.flows.expand import Node
from miyabi_discover.flows.findings import about
from miyabi_discover.flows.model import Broker, Finding, Topic
from miyabi_discover.flows.wiring import dangling

_URL = re.compile(r"(?P<scheme>\w*)://(?:.*@)?(?P<host>\[[^\]]*\]|[^:/?#]*)(?::(?P<port>[^/?#]*))?", re.S)
_SECURE_PORTS = {"mqtts": 8883, "ssl": 8883, "tls": 8883, "wss": 443}
_SHARED = re.compile(r"^\$share/[^/]+/")
_LIFECYCLE: tuple[Literal["birth", "close", "will"], ...] = ("birth", "close", "will")


@dataclass
class Mqtt:
    brokers: list[Broker] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_mqtt(nodes: list[Node]) -> Mqtt:
    mqtt = Mqtt()
    for node in nodes:
        if node.type == "mqtt-broker":
            mqtt.brokers.append(broker := _broker(node))
            mqtt.topics += _lifecycle_topics(node)
            mqtt.findings += _transport_findings(node, broker)
        elif node.type in ("mqtt in", "mqtt out"):
            mqtt.topics.append(topic := _topic(node))
            mqtt.findings += _topic_findings(node, topic)
    live: dict[tuple[str | None, str], set[str]] = defaultdict(set)
    for use in mqtt.topics:
        if use.topic and not use.disabled:
            live[use.broker, use.direction].add(use.topic)
    mqtt.brokers = [
        broker.but(
            subscribes=tuple(sorted(live[broker.id, "subscribe"])),
            publishes=tuple(sorted(live[broker.id, "publish"])),
        )
        for broker in mqtt.brokers
    ]
    return mqtt


def topic_of(node: Node) -> str | None:
    """None if messages choose it. A subscription with an input ignores whatever topic was saved."""
    if node.type == "mqtt in":
        return None if node.exact("inputs") == "1" else node.text("topic")
    return node.text("topic") or None


def _broker(node: Node) -> Broker:
    address = node.exact("url") or node.exact("broker")
    # A URL decides alone: the port and the TLS switch beside it are ignored.
    if url := _URL.match(address):
        scheme = url["scheme"].lower()
        host, tls = url["host"].strip("[]"), scheme in _SECURE_PORTS
        port = url["port"] or str(_SECURE_PORTS.get(scheme, 80 if scheme == "ws" else 1883))
    else:
        host, tls = address.rpartition("@")[2], node.flag("usetls")
        port = (address and node.exact("port").strip()) or "1883"
    return Broker(
        id=node.id,
        name=node.text("name"),
        host=node.mask(host) or "localhost",
        port=int(port) if re.fullmatch(r"[0-9]{1,5}", port) else None,
        tls=tls,
        disabled=node.disabled,
    )


def _transport_findings(node: Node, broker: Broker) -> Iterator[Finding]:
    settings = node.config("tls", "tls-config") if node.flag("usetls") else None
    if not broker.tls:
        # The variable may hold a URL with any scheme.
        if not broker.host.startswith(("${", "$(")):
            yield about(node, "broker_without_tls", f"The connection to {broker.host} is not encrypted")
        return
    if node.flag("usetls") and node.exact("tls") and not settings:
        yield dangling(node, "TLS configuration", node.exact("tls"))
    elif not (settings or node).flag("verifyservercert"):
        yield about(node, "unverified_certificate", f"Any certificate is accepted from {broker.host}")


def _lifecycle_topics(node: Node) -> Iterator[Topic]:
    for use in _LIFECYCLE:
        if topic := node.text(f"{use}Topic"):
            yield Topic(
                node_id=node.id,
                disabled=node.disabled,
                topic=topic,
                direction="publish",
                use=use,
                broker=node.id,
                wildcard=False,
            )


def _topic(node: Node) -> Topic:
    broker, topic, subscribes = node.config("broker", "mqtt-broker"), topic_of(node), node.type == "mqtt in"
    return Topic(
        node_id=node.id,
        disabled=node.disabled or bool(broker and broker.disabled),
        topic=topic,
        direction="subscribe" if subscribes else "publish",
        use="node",
        broker=broker.id if broker else None,
        wildcard=subscribes and topic is not None and _has_wildcard(node.exact("topic")),
    )


def _topic_findings(node: Node, use: Topic) -> Iterator[Finding]:
    if use.broker is None:
        yield dangling(node, "broker", node.exact("broker"))
    if use.topic is None:
        message = "Incoming messages choose what it subscribes to"
        yield about(
            node, "dynamic_target", message if node.type == "mqtt in" else "It publishes to msg.topic"
        )
    elif fault := _fault(node.exact("topic"), subscribes=use.direction == "subscribe"):
        yield about(node, "invalid_topic", f"The topic '{use.topic}' {fault}")
    elif use.wildcard:
        yield about(node, "wildcard_subscription", f"'{use.topic}' is a pattern, not one device")


def _has_wildcard(topic: str) -> bool:
    return "#" in topic or "+" in topic


def _fault(topic: str, *, subscribes: bool) -> str | None:
    if not subscribes:
        return "has a wildcard, which cannot be published to" if _has_wildcard(topic) else None
    levels = _SHARED.sub("", topic).split("/")
    if "#" in levels[:-1] or any(len(level) > 1 and _has_wildcard(level) for level in levels):
        return "misplaces a wildcard: + must fill a level, and # the last one"
    return None if topic else "is empty, and the node has no input to set one"
