"""The inputs and expected values that the proving tests spell out."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from miyabi_gate.changes.edits import Edits
from miyabi_gate.strength.literals import NUMBER, PECULIAR, Value, grade, pattern_texts, value_of

_SHORTEST_PART, _LEAST_SHARE = 5, 0.6


@dataclass(frozen=True)
class Examples:
    """`values` are their literals and data files. `printed` are their lists and arguments, as `_bare` text."""

    values: frozenset[Value]
    printed: frozenset[str]

    def has(self, value: Value) -> bool:
        if value in self.values:
            return True
        if grade(value) != PECULIAR:
            return False
        return _bare(value) in self.printed if isinstance(value, str) else value in self._numbers_in_texts

    def matches(self, key: Value) -> bool:
        """Whether it is one of them, a pattern of one, or most of one, as a prefix would be."""
        if not isinstance(key, str):
            return self.has(key)
        return any(self.has(text) or self._has_part(text) for text in {key, *pattern_texts(key)})

    def _has_part(self, part: str) -> bool:
        long = len(part) >= _SHORTEST_PART and grade(part) == PECULIAR
        return long and any(part in text and len(part) >= len(text) * _LEAST_SHARE for text in self._texts)

    @cached_property
    def _texts(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    @cached_property
    def _numbers_in_texts(self) -> set[float]:
        return {float(number.replace("_", "")) for text in self._texts for number in NUMBER.findall(text)}


def read_examples(edits: Edits, names: Collection[str]) -> Examples:
    """`names` are those of the proving tests. A test whose title is computed is known only by being edited."""
    blocks = {*(block for block in edits.after if block.is_test and block.name in names), *edits.touched}
    used = {name for block in blocks for name in block.code.names}
    blocks |= {block for block in edits.after if block.kind == "helper" and block.name in used}
    blocks |= {outer for block in blocks for outer in block.around}
    values: set[Value | None] = {text for file in edits.data for text in (file.after, file.after.strip())}
    printed = set()
    for block in (block for block in blocks if block.kind != "import"):
        for node in block.code.all:
            values.add(value_of(node))
            if node.kind == "concatenated_string":
                values.add("".join(part.content for part in node.parts))
            elif node.kind in block.code.language.WORDS.tables or node.field == "arguments":
                printed |= {_bare(node.text)} if sum(part.is_literal for part in node.walk()) else set()
    return Examples(
        frozenset(value for value in values if value is not None),
        frozenset(text for text in printed if "," in text or ":" in text),
    )


def _bare(text: str) -> str:
    """The same for a value as source spells it and as `repr` or JSON prints it."""
    return re.sub(r"""[\s"'\\()\[\]{}]""", "", text).strip(",")
