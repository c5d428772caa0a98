"""Turn an export into the nodes that would run: each subflow once for each instance, each node in its scope."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from miyabi_contract import Code, MiyabiError
from miyabi_discover.flows.export import Entry, Export, items, string, too_large
from miyabi_discover.flows.scope import Scope

MAX_NESTING = 32
MAX_EXPANDED = 200_000
INSTANCE = "subflow:"


@dataclass(eq=False, slots=True)
class Frame:
    """The top level of the export, or one instance of a subflow. `members` go by their ids in the export."""

    parent: "Frame | None" = None
    definition: Entry = field(default_factory=dict)
    members: dict[str, "Node"] = field(default_factory=dict)

    def find(self, reference: str) -> "Node | None":
        frame: Frame | None = self
        while frame and reference not in frame.members:
            frame = frame.parent
        return frame.members[reference] if frame else None


@dataclass(eq=False, slots=True)
class Node:
    """`inside` is set for an instance of a subflow that the export defines."""

    id: str
    type: str
    entry: Entry
    scope: Scope
    frame: Frame
    disabled: bool
    inside: Frame | None = None
    mask: Callable[[str], str] = str

    def value(self, key: str) -> Any:
        return self.scope.substitute(self.entry.get(key))

    def exact(self, key: str) -> str:
        """For deciding. It may hold a secret, so only `text` goes into the inventory."""
        return string(self.value(key))

    def text(self, key: str) -> str:
        return self.mask(self.exact(key))

    def flag(self, key: str) -> bool:
        return self.value(key) in (True, "true")

    def config(self, key: str, kind: str) -> "Node | None":
        found = self.frame.find(self.exact(key))
        return found if found and found.type == kind else None


def expand(export: Export) -> list[Node]:
    """In the export's order, an instance's members straight after it."""
    return _Expansion(export).nodes


class _Expansion:
    def __init__(self, export: Export) -> None:
        self.by_id = export.by_id
        self.subflows = {key: entry for key, entry in self.by_id.items() if entry["type"] == "subflow"}
        self.members: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in self.by_id.values():
            home = string(entry.get("z"))
            self.members[home if home in self.subflows and entry["type"] != "subflow" else None].append(entry)
        self.sizes: dict[str | None, tuple[int, int]] = {}
        # Measured before anything is built, so that a refusal is quick.
        for key in self.subflows:
            self._measure(key, ())
        if self._measure(None, ())[0] > MAX_EXPANDED:
            raise too_large(f"The subflows expand to more than {MAX_EXPANDED:,} nodes and variables")
        shared = [entry for entry in self.members[None] if entry["type"] == "global-config"]
        everywhere = Scope({}).child([item for entry in shared for item in items(entry.get("env"))])
        self.nodes: list[Node] = []
        self._place(self.members[None], Frame(), everywhere, "", disabled=False)

    def _definition(self, entry: Entry) -> Entry | None:
        kind: str = entry["type"]
        return self.subflows.get(kind.removeprefix(INSTANCE)) if kind.startswith(INSTANCE) else None

    def _measure(self, key: str | None, within: tuple[str | None, ...]) -> tuple[int, int]:
        """A subflow's size once expanded, and how deep instances nest in it."""
        if key in within:
            chain = " > ".join(map(str, (*within[within.index(key) :], key)))
            suggestion = "Remove the instance that closes the circle; Node-RED cannot run it either."
            raise MiyabiError(Code.INVALID_FILE, f"A subflow contains itself: {chain}", suggestion=suggestion)
        if key not in self.sizes and len(within) <= MAX_NESTING:
            size, depth = len(items(self.subflows[key].get("env"))) if key else 0, 0
            for entry in self.members[key]:
                size += 1 + len(items(entry.get("env")))
                if definition := self._definition(entry):
                    inner_size, inner_depth = self._measure(definition["id"], (*within, key))
                    size, depth = size + inner_size, max(depth, inner_depth + 1)
            self.sizes[key] = size, depth
        if key not in self.sizes or self.sizes[key][1] > MAX_NESTING:
            raise too_large(f"Subflows nest more than {MAX_NESTING} deep")
        return self.sizes[key]

    def _place(
        self, entries: list[Entry], frame: Frame, outer: Scope, prefix: str, *, disabled: bool
    ) -> None:
        scopes: dict[str, Scope] = {}
        for entry in entries:
            tab = entry if entry["type"] == "tab" else self._holder(entry, "z", "tab")
            off = disabled or entry.get("d") is True or bool(tab and tab.get("disabled") is True)
            scope = self._scope(entry, outer, scopes, 0)
            node = Node(prefix + entry["id"], entry["type"], entry, scope, frame, off)
            frame.members[entry["id"]] = node
            self.nodes.append(node)
            if definition := self._definition(entry):
                node.inside = Frame(frame, definition)
                env = [*items(definition.get("env")), *items(entry.get("env"))]
                inner = scope.child(env, NR_SUBFLOW_ID=entry["id"], NR_SUBFLOW_NAME=string(entry.get("name")))
                self._place(self.members[definition["id"]], node.inside, inner, f"{node.id}/", disabled=off)

    def _holder(self, entry: Entry, key: str, kind: str) -> Entry | None:
        found = self.by_id.get(string(entry.get(key)))
        return found if found and found["type"] == kind and entry["type"] != "tab" else None

    def _scope(self, entry: Entry, outer: Scope, known: dict[str, Scope], depth: int) -> Scope:
        """That of the entry's group, else of its tab, else `outer`."""
        holder = self._holder(entry, "g", "group") or self._holder(entry, "z", "tab")
        if holder is None:
            return outer
        if holder["id"] not in known:
            if depth > MAX_NESTING:
                raise too_large(f"Groups nest more than {MAX_NESTING} deep, or contain one another")
            level, title = ("FLOW", "label") if holder["type"] == "tab" else ("GROUP", "name")
            built_in = {f"NR_{level}_ID": holder["id"], f"NR_{level}_NAME": string(holder.get(title))}
            known[holder["id"]] = self._scope(holder, outer, known, depth + 1).child(
                holder.get("env"), **built_in
            )
        return known[holder["id"]]
