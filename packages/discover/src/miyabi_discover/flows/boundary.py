"""The node types through which the world starts a flow, and those through which a flow acts on it."""

from collections.abc import Callable

from miyabi_discover.flows.expand import Node
from miyabi_discover.flows.export import items, string, table
from miyabi_discover.flows.model import EffectKind, EntryKind
from miyabi_discover.flows.mqtt import topic_of

_WIDGETS = ("button", "switch", "slider", "dropdown", "form", "numeric", "text_input", "text-input")


def _first(*keys: str) -> Callable[[Node], str]:
    return lambda node: next(filter(None, map(node.text, keys)), "")


def _route(node: Node) -> str:
    return f"{node.text('method').upper() or 'GET'} /{node.text('url').removeprefix('/')}"


def _request(node: Node) -> str:
    method = "msg.method" if node.exact("method") == "use" else node.text("method").upper() or "GET"
    return f"{method} {node.text('url') or 'msg.url'}"


def _command(node: Node) -> str:
    added = node.entry.get("addpay", True)
    argument = "msg.payload" if added is True else f"msg.{added}" if string(added) else ""
    # Masked as a whole, since a flag and its value may be in different fields.
    return node.mask(" ".join(filter(None, (node.exact("command"), argument, node.exact("append")))))


def _service(node: Node) -> str:
    domain = node.text("domain") or node.text("service_domain")
    service = node.text("action") or ".".join(filter(None, (domain, node.text("service")))) or "msg.payload"
    listed = items(node.value("entityId")) or [node.value("entityId")]
    entities = ", ".join(filter(None, (string(node.scope.substitute(entity)) for entity in listed)))
    return f"{service} {node.mask(entities)}".strip()


def _schedules(node: Node) -> str:
    options = map(table, items(node.entry.get("options")))
    return node.mask("; ".join(string(option.get("expression")) for option in options))


def _subscription(node: Node) -> str:
    topic = topic_of(node)
    return "chosen at run time" if topic is None else topic


_NOTHING = _first()
_ENTRIES: dict[str, tuple[EntryKind, Callable[[Node], str]]] = {
    "http in": ("http", _route),
    "ha-webhook": ("http", _NOTHING),  # Its id is all that it takes to call it.
    "cronplus": ("schedule", _schedules),
    "mqtt in": ("mqtt", _subscription),
    **dict.fromkeys(("bigtimer", "eztimer", "schedex", "ha-time"), ("schedule", _NOTHING)),
    **dict.fromkeys(("tcp in", "udp in", "websocket in"), ("socket", _first("port"))),
    **dict.fromkeys(("catch", "complete", "status"), ("event", _NOTHING)),
    **dict.fromkeys(("onHomeReady", "onHomeUpdate", "onUserLogin"), ("event", _NOTHING)),
    **dict.fromkeys(
        ("server-state-changed", "server-events", "trigger-state", "poll-state"),
        ("event", _first("entityId", "entityidfilter", "entityid", "entity_id", "eventType", "event_type")),
    ),
    **{f"ui{dash}{widget}": ("dashboard", _first("label")) for widget in _WIDGETS for dash in "_-"},
}
_EFFECTS: dict[str, tuple[EffectKind, Callable[[Node], str]]] = {
    "mqtt out": ("mqtt", lambda node: topic_of(node) or "msg.topic"),
    "exec": ("exec", _command),
    "http request": ("http", _request),
    "api-call-service": ("home_assistant", _service),
    "sendPushNotif": ("notification", _first("title")),
    "commitVariables": ("miakapi", lambda node: "commit variables"),
    "getHomeUsers": ("miakapi", lambda node: "read the home's users"),
    "reconnectMiakapi": ("miakapi", lambda node: "reconnect"),
}
TYPES = frozenset({"inject", *_ENTRIES, *_EFFECTS})


def as_entry(node: Node) -> tuple[EntryKind, str] | None:
    if node.type == "inject":
        # An interval wins over a crontab.
        if node.exact("repeat") not in ("", "0"):
            return "schedule", f"every {node.text('repeat')} s"
        if node.exact("crontab"):
            return "schedule", node.text("crontab")
        return ("startup" if node.flag("once") else "manual"), ""
    known = _ENTRIES.get(node.type)
    return (known[0], known[1](node)) if known else None


def as_effect(node: Node) -> tuple[EffectKind, str] | None:
    known = _EFFECTS.get(node.type)
    return (known[0], known[1](node)) if known else None
