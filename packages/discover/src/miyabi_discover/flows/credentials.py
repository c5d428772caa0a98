"""Find the credentials that an export holds in the clear, in disabled and unused nodes too."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from miyabi_contract.secrets import is_literal, is_secret_name, may_hold_secret
from miyabi_discover.flows.expand import Node
from miyabi_discover.flows.export import Entry, Export, string, table
from miyabi_discover.flows.findings import about_entry
from miyabi_discover.flows.model import Finding
from miyabi_discover.flows.scope import WHOLE
from miyabi_discover.secrets import Mask, secrets_in

# Stored with the credentials, yet no secret.
_PUBLIC = ("user", "username", "userid", "email", "host", "certdata", "cadata")
# Lists of settings: variables, headers, and the rules of `change` and `inject`. Name, value, value's type.
_PAIRS = (
    ("name", "value", "type"),
    ("keyValue", "valueValue", "valueType"),
    ("keyType", "valueValue", "valueType"),
    ("p", "to", "tot"),
    ("p", "v", "vt"),
)
_LITERAL_TYPES = ("str", "num", "other", "cred", None)


@dataclass
class Leaks:
    values: set[str] = field(default_factory=set)
    # For each node, where in it the secrets are.
    places: dict[str, list[str]] = field(default_factory=dict)

    def add(self, node_id: str, place: str, value: str) -> None:
        self.values.add(value)
        self.places.setdefault(node_id, []).append(place)

    def findings(self, mask: Mask) -> Iterator[Finding]:
        for node_id, places in self.places.items():
            if "coordSecret" in places:
                yield about_entry("secret_in_export", node_id, "The coordinator's secret is in the export")
            if others := [mask(place) for place in dict.fromkeys(places) if place != "coordSecret"]:
                message = f"A credential is in the export in the clear, in {', '.join(others[:5])}"
                yield about_entry("cleartext_credential", node_id, message)


def find_leaks(export: Export, nodes: list[Node]) -> Leaks:
    leaks = Leaks()
    suspects = [entry for entry in export.entries if "credentials" in entry or may_hold_secret(str(entry))]
    apart: list[Entry] = [{"id": key, "credentials": value} for key, value in export.credentials.items()]
    for entry in (*suspects, *apart):
        for place, value in (*_stored(table(entry.get("credentials"))), *_walk(entry, "")):
            leaks.add(entry["id"], place, value)
    suspect_ids = {entry["id"] for entry in suspects}
    for node in nodes:
        for place, value in _assembled(node):
            leaks.add(node.id, place, value)
        # A variable keeps a secret safe only if its value is not in the export either.
        for key, written in node.entry.items() if node.entry["id"] in suspect_ids else ():
            if WHOLE.fullmatch(string(written)) and is_secret_name(key) and is_literal(node.exact(key)):
                leaks.add(node.id, key, node.exact(key))
    return leaks


def _assembled(node: Node) -> Iterator[tuple[str, str]]:
    """What shows only to one who knows the node's type."""
    if node.type == "exec":
        yield from (
            ("command", secret) for secret in secrets_in(f"{node.exact('command')} {node.exact('append')}")
        )
    for key in ("broker", "url") if node.type == "mqtt-broker" else ():
        # People leave the scheme out, and do not escape a password's slashes.
        login = node.exact(key).split("://", 1)[-1].rpartition("@")[0]
        if is_literal(password := login.partition(":")[2]):
            yield key, password


def _stored(credentials: Entry) -> Iterator[tuple[str, str]]:
    for key, value in credentials.items():
        values = map(string, value.values() if isinstance(value, dict) else [value])
        if key.lower() not in _PUBLIC and not key.startswith("has_"):
            yield from ((f"credentials.{key}", text) for text in values if is_literal(text))


def _walk(value: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield from ((place, secret) for secret in secrets_in(value))
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item, place)
    elif isinstance(value, dict):
        for name, content, kind in _PAIRS if place else ():
            text = string(value.get(content))
            if (
                is_secret_name(string(value.get(name)))
                and value.get(kind) in _LITERAL_TYPES
                and is_literal(text)
            ):
                yield f"{place}.{value[name]}", text
        for key, item in value.items():
            inner = f"{place}.{key}" if place else key
            # A sibling such as `tokenType: "msg"` makes the field the name of a property.
            literal = value.get(f"{key}Type") in _LITERAL_TYPES and is_literal(string(item))
            if literal and is_secret_name(key) and item not in ("true", "false"):
                yield inner, string(item)
            elif key != "wires":
                yield from _walk(item, inner)
