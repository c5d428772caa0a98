"""The inventory. A node inside a subflow appears once for each instance, with the id `instance/member`."""

from typing import Literal

from pydantic import Field

from miyabi_contract import Model

Severity = Literal["critical", "attention", "note"]
FindingKind = Literal[
    "secret_in_export",
    "cleartext_credential",
    "unrestricted_action",
    "name_needs_rename",
    "broker_without_tls",
    "unverified_certificate",
    "dangling_reference",
    "invalid_topic",
    "malformed_node",
    "duplicate_id",
    "wildcard_subscription",
    "dynamic_target",
    "unresolved_variable",
    "unused_subflow",
]
EntryKind = Literal["http", "schedule", "startup", "manual", "mqtt", "socket", "dashboard", "event"]
EffectKind = Literal["mqtt", "exec", "http", "home_assistant", "notification", "miakapi"]


class Placed(Model):
    """`disabled` is true also when the node's tab or subflow instance is."""

    node_id: str
    disabled: bool


class Flow(Model):
    id: str
    label: str
    disabled: bool
    node_count: int


class Broker(Model):
    """`port` is null if it is not a number. `subscribes` and `publishes` leave disabled nodes out."""

    id: str
    name: str
    host: str
    port: int | None
    tls: bool
    disabled: bool
    subscribes: tuple[str, ...] = ()
    publishes: tuple[str, ...] = ()


class Topic(Placed):
    """One use. `topic` is null when messages choose it, and `broker` when the export has no such broker."""

    topic: str | None
    direction: Literal["subscribe", "publish"]
    use: Literal["node", "birth", "close", "will"]
    broker: str | None
    wildcard: bool


class Home(Placed):
    home_id: str
    coordinator_id: str
    secret_in_export: bool


class Variable(Placed):
    path: str
    source: Literal["jsonata", "env", "literal"]
    legal_name: bool


class Source(Placed):
    """`reaches` holds effects' node ids. `unmodelled` names the other types on the way, which may act too."""

    name: str
    reaches: tuple[str, ...]
    unmodelled: tuple[str, ...]


class Action(Source):
    """Any one of `allowed_groups` suffices. With none, every signed-in user may invoke the action."""

    input_id: str
    allowed_groups: tuple[str, ...]
    unrestricted: bool
    legal_name: bool


class EntryPoint(Source):
    kind: EntryKind
    type: str
    detail: str


class Notification(Placed):
    name: str
    admin_only: bool
    group: str


class Effect(Placed):
    kind: EffectKind
    type: str
    name: str
    detail: str


class TypeCount(Model):
    type: str
    count: int


class Finding(Model):
    kind: FindingKind
    severity: Severity
    node_id: str
    message: str
    suggestion: str
    disabled: bool = False
    # Tells one node's findings of a kind apart, in a way that survives a rewording of the message.
    subject: str = Field(default="", exclude=True)

    @property
    def is_about_a_secret(self) -> bool:
        return self.kind in ("secret_in_export", "cleartext_credential")


class Inventory(Model):
    """The counts of `modelled` and `unmodelled` add up to `node_count`, the export's number of entries."""

    node_count: int
    flows: tuple[Flow, ...]
    brokers: tuple[Broker, ...]
    topics: tuple[Topic, ...]
    homes: tuple[Home, ...]
    variables: tuple[Variable, ...]
    actions: tuple[Action, ...]
    notifications: tuple[Notification, ...]
    entry_points: tuple[EntryPoint, ...]
    effects: tuple[Effect, ...]
    modelled: tuple[TypeCount, ...]
    unmodelled: tuple[TypeCount, ...]
    findings: tuple[Finding, ...]
