"""Node-RED's variables. One whose value is not in the export stays as it was written."""

import re
from dataclasses import dataclass
from typing import Any

from miyabi_discover.flows.export import items, string, table, too_large

MAX_VALUE_LENGTH = 65_536
WHOLE = re.compile(r"\$\{(\S+)\}|\$\((\S+)\)")
_EMBEDDED = re.compile(r"\$\{([^{}]+)\}")
_PARENT = "$parent."


@dataclass(frozen=True, slots=True)
class Scope:
    """A value of None is defined but unknown here: a credential or a JSONata expression."""

    values: dict[str, Any]
    parent: "Scope | None" = None

    def lookup(self, name: str) -> Any:
        scope: Scope | None = self
        while scope:
            if name.startswith(_PARENT):
                name = name.removeprefix(_PARENT)
            elif name in scope.values:
                return scope.values[name]
            scope = scope.parent
        return None

    def substitute(self, value: Any) -> Any:
        """A property is replaced only if the whole of it names a variable."""
        if isinstance(value, str) and value[:1] == "$" and (found := WHOLE.fullmatch(value)):
            known = self.lookup(found[1] or found[2])
            return value if known is None else known
        return value

    def child(self, env: Any, **built_in: str) -> "Scope":
        """The scope that `env` opens within this one. Of two entries with one name, the later holds."""
        entries = {string(table(entry).get("name")): table(entry) for entry in items(env)}
        plain = {name: self._plain(entry) for name, entry in entries.items() if entry.get("type") != "env"}
        beside = Scope(built_in | plain, self)
        derived = {
            name: beside._interpolate(string(entry.get("value")))
            for name, entry in entries.items()
            if entry.get("type") == "env"
        }
        return Scope(beside.values | derived, self)

    def _plain(self, entry: dict[str, Any]) -> Any:
        kind, value = entry.get("type"), self.substitute(entry.get("value"))
        if kind == "bool":
            return value in (True, "true")
        return None if kind in ("cred", "jsonata", "bin") else value

    def _interpolate(self, template: str) -> Any:
        """Only here may a variable be part of a longer string, or be named bare."""
        if "${" not in template:
            template = f"${{{template}}}"
        if _EMBEDDED.fullmatch(template):
            return self.substitute(template)
        length = 0

        def value(found: re.Match[str]) -> str:
            nonlocal length
            known = self.lookup(found[1])
            text = found[0] if known is None else str(known).lower() if type(known) is bool else string(known)
            if (length := length + len(text)) > MAX_VALUE_LENGTH:
                raise too_large(f"A variable expands to more than {MAX_VALUE_LENGTH:,} characters")
            return text

        return _EMBEDDED.sub(value, template)
