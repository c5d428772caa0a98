"""The MiakAPI v3 nodes: homes, variables, actions and notifications."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from miyabi_contract.secrets import is_literal
from miyabi_discover.flows.expand import Node
from miyabi_discover.flows.export import items, string, table
from miyabi_discover.flows.findings import about
from miyabi_discover.flows.model import Action, Finding, Home, Notification, Source, Variable

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_MAX_NAME_BYTES = 256


@dataclass
class Miakapi:
    homes: list[Home] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    notifications: list[Notification] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_miakapi(nodes: list[Node], as_source: Callable[[Node], Source]) -> Miakapi:
    found = Miakapi()
    for node in nodes:
        if node.type == "initMiakapi":
            found.homes.append(_home(node))
        elif node.type == "commitVariables":
            for path, setting in table(node.entry.get("values")).items():
                found.variables.append(_variable(node, path, string(table(setting).get("type"))))
                found.findings += _rename(node, "variable", path)
        elif node.type == "onUserAction":
            found.actions.append(action := _action(node, as_source(node)))
            found.findings += _rename(node, "action", node.exact("inputID"))
            if action.unrestricted:
                message = (
                    f"The action '{action.input_id}' lists no group, so every signed-in user may invoke it"
                )
                found.findings.append(about(node, "unrestricted_action", message))
        elif node.type == "sendPushNotif":
            found.notifications.append(_notification(node))
    found.variables.sort(key=lambda variable: variable.path)
    found.actions.sort(key=lambda action: action.input_id)
    return found


def name_fault(name: str) -> str | None:
    """Why MiakAPI V4 would reject a name."""
    if not name:
        return "is empty"
    if "*" in name:
        return "contains *"
    if _CONTROL.search(name):
        return "contains a control character"
    if "" in name.split("."):
        return "has a leading, trailing or doubled dot"
    too_long = len(name.encode(errors="surrogatepass")) > _MAX_NAME_BYTES
    return f"is longer than {_MAX_NAME_BYTES} bytes" if too_long else None


def _rename(node: Node, what: str, name: str) -> Iterator[Finding]:
    if fault := name_fault(name):
        shown = node.mask(name)
        yield about(node, "name_needs_rename", f"V4 rejects the {what} name '{shown}', which {fault}", shown)


def _home(node: Node) -> Home:
    return Home(
        node_id=node.id,
        disabled=node.disabled,
        home_id=node.text("home"),
        coordinator_id=node.text("coordID"),
        secret_in_export=is_literal(node.exact("coordSecret")),
    )


def _variable(node: Node, path: str, kind: str) -> Variable:
    return Variable(
        node_id=node.id,
        disabled=node.disabled,
        path=node.mask(path),
        source="jsonata" if kind == "jsonata" else "env" if kind == "env" else "literal",
        legal_name=not name_fault(path),
    )


def _action(node: Node, source: Source) -> Action:
    listed = map(node.scope.substitute, items(node.value("allowedGroups")))
    groups = tuple(node.mask(group) for group in listed if isinstance(group, str))
    return Action(
        **dict(source),
        input_id=node.text("inputID"),
        allowed_groups=groups,
        unrestricted=not groups,
        legal_name=not name_fault(node.exact("inputID")),
    )


def _notification(node: Node) -> Notification:
    return Notification(
        node_id=node.id,
        disabled=node.disabled,
        name=node.text("name"),
        admin_only=node.flag("adminOnly"),
        group=node.text("group"),
    )
