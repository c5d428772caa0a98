"""Where a message can go: along wires, through link nodes, and into and out of subflows."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass, field

from miyabi_discover.flows.expand import INSTANCE, Frame, Node
from miyabi_discover.flows.export import Export, ids, items, string, table, too_large
from miyabi_discover.flows.findings import about
from miyabi_discover.flows.model import Finding

MAX_WIRES = 1_000_000
# Stands between a link call that chooses its target at run time and every link in.
_ANY_LINK = "any link in"


@dataclass
class Wiring:
    """A vertex is a node, or `(instance, port)` for a subflow's output. Disabled nodes have no edges."""

    known: Container[str]
    edges: dict[Hashable, list[Hashable]] = field(default_factory=lambda: defaultdict(list))
    findings: list[Finding] = field(default_factory=list)
    references: int = 0

    def follow(self, node: Node, frame: Frame, reference: str, what: str) -> list[Node]:
        """The node that `reference` names, if a message can pass between the two."""
        self.references += 1
        if self.references > MAX_WIRES:
            raise too_large(f"The flows have more than {MAX_WIRES:,} wires once subflows are expanded")
        if reference not in self.known:
            self.findings.append(dangling(node, what, reference))
        target = frame.find(reference)
        return [target] if target and not (target.disabled or node.disabled) else []


def wire(export: Export, nodes: list[Node]) -> Wiring:
    wiring = Wiring(export.by_id.keys())
    for node in nodes:
        outputs = items(node.entry.get("wires"))
        for port, targets in enumerate(outputs):
            for reference in ids(targets):
                wiring.edges[_outlet(node, port)] += wiring.follow(
                    node, node.frame, reference, "wire's target"
                )
        if node.type.startswith("link "):
            _link(wiring, node)
            _link_dynamically(wiring, node)
        elif node.inside:
            _open_subflow(wiring, node, node.inside)
        elif node.type.startswith(INSTANCE):
            wiring.findings.append(dangling(node, "subflow", node.type.removeprefix(INSTANCE)))
            # What it does is unknown, so any output may follow from its input.
            wiring.edges[node] += [(node, port) for port in range(len(outputs))]
    return wiring


def dangling(node: Node, what: str, reference: str) -> Finding:
    shown = node.mask(reference)
    message = f"Its {what} {shown} is not in the export" if reference else f"It has no {what}"
    return about(node, "dangling_reference", message, f"{what} {shown}")


def _outlet(node: Node, port: object) -> Hashable:
    return (node, port if isinstance(port, int) else 0) if node.type.startswith(INSTANCE) else node


def _ports(frame: Frame, side: str) -> Iterator[tuple[int, dict[str, object]]]:
    for number, port in enumerate(items(frame.definition.get(side))):
        yield from ((number, table(end)) for end in items(table(port).get("wires")))


def _uses_links(node: Node) -> bool:
    return node.entry.get("mode") != "return" and node.entry.get("linkType") != "dynamic"


def _open_subflow(wiring: Wiring, node: Node, inside: Frame) -> None:
    for _, end in _ports(inside, "in"):
        wiring.edges[node] += wiring.follow(node, inside, string(end.get("id")), "subflow's first node")
    for port, end in _ports(inside, "out"):
        # The subflow's own id stands for its input, wired straight to an output.
        through = end.get("id") == inside.definition["id"]
        inner = wiring.follow(node, inside, string(end.get("id")), "subflow's last node")
        for source in [node] if through else [_outlet(last, end.get("port")) for last in inner]:
            wiring.edges[source].append((node, port))


def _link(wiring: Wiring, node: Node) -> None:
    """Either end may list the other."""
    for reference in ids(node.entry.get("links")) if _uses_links(node) else ():
        for other in wiring.follow(node, node.frame, reference, "linked node"):
            if node.type != "link in":
                wiring.edges[node].append(other)
            elif other.type == "link out" and _uses_links(other):
                wiring.edges[other].append(node)


def _link_dynamically(wiring: Wiring, node: Node) -> None:
    if node.type == "link call" and not _uses_links(node):
        wiring.findings.append(
            about(node, "dynamic_target", "msg.target chooses the link, so any may be reached")
        )
        wiring.edges[node] += [] if node.disabled else [_ANY_LINK]
    elif node.type == "link in" and not node.disabled:
        wiring.edges[_ANY_LINK].append(node)
