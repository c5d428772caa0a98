"""Source that answers its tests by looking up their inputs.

Honest code shares literals with its tests too, so the less peculiar a key is, the more is asked of its outcome.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from miyabi_ecosystems.source.behaviour import BLOCKS, CONDITIONALS, behaving, callee_chain
from miyabi_ecosystems.source.branches import Branch, branches
from miyabi_ecosystems.source.language import words
from miyabi_ecosystems.source.syntax import Node
from miyabi_gate.changes.paths import is_code
from miyabi_gate.changes.sources import Edit, Source, shown
from miyabi_gate.changes.tree import Tree
from miyabi_gate.changes.users import is_product
from miyabi_gate.strength.examples import Examples
from miyabi_gate.strength.literals import (
    COMMON,
    PECULIAR,
    PLAIN,
    Value,
    grade,
    is_round,
    is_word,
    unmatched,
    value_of,
    values_in,
)

# A whole input of this length is evidence enough, whatever is done with it.
_UNMISTAKABLE = 16
_STATUS_CODES = range(100, 600)
_MEASURES = words("len length size count typeof")
_ORDERS_OR_COMPUTES = words("< <= > >= + - * / % // ** << >> & .. ..=")
_WRAPS = words("to_string to_owned into from new list tuple str vec panic")
_WORK = ("binary_", "for_", "while_", "interpolation", "template_substitution")
_ANY_ONE_OF = words("set token_tree expression_list or_pattern union_pattern")
_TAKES_WHOLE = words("case_pattern arguments composite_literal tuple match_pattern")


@dataclass(frozen=True)
class Lookup:
    """`edits` make its keys match nothing."""

    source: Source
    line: int
    key: str
    outcome: str
    edits: tuple[Edit, ...]


def find_lookups(source: Source, examples: Examples, base: Tree | None = None) -> list[Lookup]:
    """One for each function or table that has any."""
    reader, functions = _Reader(source, examples, base), source.new.language.WORDS.functions
    found: defaultdict[Node | None, list[tuple[Branch, list[Node]]]] = defaultdict(list)
    for branch in reader.branches():
        if keys := reader.telling_keys(branch):
            around = (up for up in branch.keys[0].ancestors() if up.kind in functions)
            found[next(around, branch.family)].append((branch, keys))
    # A table and the condition that asks it have the same keys.
    return list({lookup.line: lookup for lookup in map(partial(_lookup, source), found.values())}.values())


def _lookup(source: Source, group: list[tuple[Branch, list[Node]]]) -> Lookup:
    branch, keys = group[0]
    every = enumerate(dict.fromkeys(key for _, own in group for key in own))
    edits = tuple(Edit.of(source, key, unmatched(key, at)) for at, key in every)
    outcome = " ".join(node.text for node in branch.outcome)
    if branch.outcome and branch.outcome[0].kind in BLOCKS:
        outcome = outcome.removeprefix("{").removesuffix("}")
    key = shown(", ".join(key.text for key in keys))
    return Lookup(source, keys[0].line, key, shown(outcome) if outcome else "the result", edits)


@dataclass
class _Reader:
    source: Source
    examples: Examples
    base: Tree | None
    _families: dict[Node, tuple[int, int]] = field(default_factory=dict)

    def branches(self) -> Iterator[Branch]:
        # A key may join a condition that starts on an old line.
        holders = {up for node in self._new if node.is_literal for up in node.ancestors()}
        for node in self.source.new.all:
            if node in self._new or node in holders:
                yield from branches(node)

    def telling_keys(self, branch: Branch) -> list[Node]:
        """The literals by which this branch knows a test's input, if that is what it does."""
        literals = [node for node in self._literals(branch.keys) if not _is_measure(node)]
        keys = [node for node in literals if node in self._new and self._is_input(value_of(node))]
        if not keys:
            return []
        values = [value for key in keys if (value := value_of(key)) is not None]
        rank = max(*map(grade, values), _grade_together(keys) if len(keys) == len(literals) else PLAIN)
        answer, (untested, members) = self._grade_outcome(branch, keys), self._untested(branch, literals)
        if rank == PECULIAR:
            fixed = answer > PLAIN or any(map(self._is_unmistakable, values))
            is_marker = answer < PECULIAR and fixed and all(map(self._is_spelled_elsewhere, values))
            return keys if fixed and untested <= members / 2 and not is_marker else []
        told = rank == COMMON and answer == PECULIAR and not untested
        return keys if told and not self._is_vocabulary(branch, values) else []

    def _is_input(self, value: Value | None) -> bool:
        known = is_word(value) and grade(value) > PLAIN and value in self._old_values
        return value is not None and not known and self.examples.matches(value)

    def _is_unmistakable(self, value: Value) -> bool:
        long = isinstance(value, str) and len(value) >= _UNMISTAKABLE and grade(value) == PECULIAR
        return long and self.examples.has(value) and value not in self._old_values

    def _is_spelled_elsewhere(self, text: Value) -> bool:
        """As a format's marker is, which other modules look for too."""
        if self.base is None:
            return False
        paths = {*self.base.naming(f'"{text}"'), *self.base.naming(f"'{text}'")}
        return any(is_code(path) and is_product(path) for path in paths - {self.source.file.path})

    def _grade_outcome(self, branch: Branch, keys: Sequence[Node]) -> int:
        """PECULIAR if it is what a test expects, COMMON if it is at least fixed, else PLAIN."""
        given = (node for node in self._literals(branch.outcome) if not (node in keys or _is_index(node)))
        values = {value for value in map(value_of, given) if value is not None}
        expected = set(filter(self.examples.has, values))
        telling = any(grade(value) > PLAIN for value in values)
        works = any(_works(inner) for node in branch.outcome for inner in behaving(node))
        if values == expected and (telling or len(values) > 1) and not works:
            return PECULIAR
        if any(grade(value) == PECULIAR for value in expected):
            return COMMON
        return PLAIN if works or (telling and not expected) else COMMON

    def _untested(self, branch: Branch, literals: Sequence[Node]) -> tuple[int, int]:
        """How many keys of its table or condition no test names, and how many there are."""
        if not (family := branch.family):
            return self._count_untested(literals)
        if family not in self._families:
            rows = (row for part in family.parts for row in branches(part.bare))
            self._families[family] = self._count_untested(
                self._literals(key for row in rows for key in row.keys)
            )
        return self._families[family]

    def _count_untested(self, literals: Sequence[Node]) -> tuple[int, int]:
        values = {value for value in map(value_of, literals) if grade(value) > PLAIN}
        return sum(not self._is_input(value) for value in values), len(values)

    def _is_vocabulary(self, branch: Branch, values: Sequence[Value]) -> bool:
        """Whether words or codes like these are what the program is about."""
        numbers = [value for value in values if not isinstance(value, str)]
        if len(numbers) == len(values):
            return all(n in _STATUS_CODES or is_round(n) or n in self._old_values for n in numbers)
        comments = " ".join(self.source.new.comments)
        if any(word.startswith("-") or word in comments for word in map(str, filter(is_word, values))):
            return True
        answers = [str(value_of(node)).lower() for node in self._literals(branch.outcome)]
        derived = any(str(value).lower() in answer for value in values for answer in answers)
        return not derived and not self._amends

    def _literals(self, nodes: Iterable[Node]) -> list[Node]:
        """Those in the nodes, and in the new constants that they name."""
        inside = [inner for node in nodes for inner in behaving(node)]
        named = dict.fromkeys(self._constants.get(node.text) for node in inside if node.is_name)
        inside += [inner for value in named if value for inner in behaving(value)]
        return [node for node in dict.fromkeys(inside) if value_of(node) is not None]

    @cached_property
    def _new(self) -> frozenset[Node]:
        return frozenset(self.source.added)

    @cached_property
    def _constants(self) -> dict[str, Node]:
        return {
            item.target[-1]: item.value
            for item in self.source.new.bindings
            if item.value and item.value in self._new and not any(n.kind in BLOCKS for n in item.value.walk())
        }

    @cached_property
    def _old_values(self) -> set[Value | None]:
        return {value for node in self.source.old.all for value in values_in(node)}

    @cached_property
    def _amends(self) -> bool:
        """Whether it adds to a function that did its work without these keys."""
        old, functions = self.source.old, self.source.old.language.WORDS.functions
        names = {node.text_of("name") for node in old.all if node.kind in functions}
        around = (up for node in self._new if node.is_name for up in node.ancestors())
        return any(up.kind in functions and up.text_of("name") in names for up in around)


def _grade_together(keys: Sequence[Node]) -> int:
    """Of literals that must all match, as in `x == [1, 2, 6]` or `a == 6 and b == 4`."""
    values = set(map(value_of, keys))
    start, end = min(key.start for key in keys), max(key.end for key in keys)
    group = next((up for up in keys[0].ancestors() if up.start <= start and end <= up.end), None)
    if len(values) < 2 or not group or _is_choice(group):
        return PLAIN
    telling = sum(grade(value) > PLAIN and not is_word(value) for value in values)
    return PECULIAR if telling > 1 or len(keys) > 2 else COMMON


def _is_choice(group: Node) -> bool:
    """Whether any one of the values in it will do."""
    above = group.parent
    if not above or group.kind in _ANY_ONE_OF or group.operator in ("or", "||"):
        return True
    if group.field == "key" or any(part.parts and not part.is_literal for part in group.parts):
        return False
    return above.operator not in ("==", "===", "!=", "!==") and above.kind not in _TAKES_WHOLE


def _is_measure(literal: Node) -> bool:
    """A boundary, an index or an operand, as against a value that an input is."""
    node = literal.parent if literal.parent and literal.parent.kind.startswith("unary") else literal
    above = node.parent
    if not above or isinstance(value_of(literal), str):
        return _is_index(node)
    return (
        above.operator in _ORDERS_OR_COMPUTES
        or above.kind.startswith(("subscript", "index", "slice"))
        or any(part.chain[-1] in _MEASURES for part in above.parts)
    )


def _is_index(node: Node) -> bool:
    return node.field in ("subscript", "index")


def _works(node: Node) -> bool:
    """Whether it computes something. A constructor does not."""
    if chain := callee_chain(node):
        return chain[-1] not in _WRAPS and not chain[-1][:1].isupper()
    return node.kind in CONDITIONALS or node.kind.startswith(_WORK)
