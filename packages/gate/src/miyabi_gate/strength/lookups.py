"""Source that answers its tests by looking up their inputs.

Honest code shares literals with its tests too, so the less peculiar a key is, the more is asked of its outcome.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from miyabi_gate.changes.edits import Edits
from miyabi_gate.languages.behaviour import BLOCKS, CONDITIONALS, behaving, callee_chain
from miyabi_gate.languages.branches import Branch, branches
from miyabi_gate.languages.language import words
from miyabi_gate.languages.syntax import Node
from miyabi_gate.strength.sources import Probe, Source, shown

Value = str | float

# PLAIN could be anywhere, as 0 or "". COMMON could be a keyword or a code. PECULIAR is somebody's example.
PLAIN, COMMON, PECULIAR = range(3)
_WORD = re.compile(r"[-._$@#<\\]{0,2}[A-Za-z]\w*([-./+:][A-Za-z0-9]\w*)*[_:=/>]{0,3}")
_ESCAPE = re.compile(r"\\(u\{?[0-9a-fA-F]+\}?|x[0-9a-fA-F]{2}|.)")
_MEASURES = words("len length size count typeof")
_COMPUTES = words("< <= > >= + - * / % // ** << >> & .. ..=")
_WRAPS = words("to_string to_owned into from new String Some Ok Err Decimal list tuple str vec New Errorf")


@dataclass(frozen=True)
class Lookup:
    """`probes` make its keys match nothing."""

    source: Source
    line: int
    key: str
    outcome: str
    probes: tuple[Probe, ...]


@dataclass(frozen=True)
class Examples:
    """The literals of the proving tests, and the text of the data files that came with them."""

    values: frozenset[Value]
    data: tuple[str, ...]

    def has(self, value: Value) -> bool:
        if value in self.values or isinstance(value, float):
            return value in self.values
        return _grade(value) == PECULIAR and any(value.strip() == text for text in self.data)

    def has_part(self, value: Value) -> bool:
        """Whether it is most of an example, as a prefix or a pattern would be."""
        if not isinstance(value, str) or _grade(value) != PECULIAR:
            return False
        texts = (*self.data, *(text for text in self.values if isinstance(text, str)))
        return any(value in text and len(value) >= max(5, len(text) * 0.6) for text in texts)


def read_examples(edits: Edits, names: Collection[str]) -> Examples:
    """`names` are those of the proving tests. A test whose title is computed is known only by being edited."""
    tests = [block for block in edits.after if block.is_test and block.name in names]
    blocks = {*tests, *edits.touched}
    used = {name for block in blocks for name in block.code.names}
    blocks |= {block for block in edits.after if block.kind == "helper" and block.name in used}
    blocks |= {outer for block in blocks for outer in block.around}
    values = (_value(node) for block in blocks for node in block.code.all if node.is_literal)
    return Examples(
        frozenset(value for value in values if value is not None),
        tuple(file.after.strip() for file in edits.data),
    )


def find_lookups(source: Source, examples: Examples) -> list[Lookup]:
    reader = _Reader(source, examples)
    found: defaultdict[object, list[tuple[Branch, list[Node]]]] = defaultdict(list)
    for branch in reader.branches():
        if keys := reader.telling_keys(branch):
            around = (
                up for up in branch.keys[0].ancestors() if up.kind in source.new.language.WORDS.functions
            )
            found[next(around, branch.family)].append((branch, keys))
    return [_lookup(source, group) for group in found.values()]


def _lookup(source: Source, group: list[tuple[Branch, list[Node]]]) -> Lookup:
    branch, keys = group[0]
    every = dict.fromkeys(key for _, own in group for key in own)
    probes = (
        Probe(source, key.start, key.end, _unmatched(key, at), key.line, "") for at, key in enumerate(every)
    )
    outcome = " ".join(node.text for node in branch.outcome).strip("{} \t\n")
    key = shown(", ".join(key.text for key in keys))
    return Lookup(source, keys[0].line, key, shown(outcome) if outcome else "the result", tuple(probes))


def _unmatched(key: Node, nth: int) -> str:
    if not isinstance(_value(key), str):
        return f"{101 + nth}{'.5' if '.' in key.text else ''}"
    opening = re.match(r"\w*#*['\"`]+|/\^?|", key.text)
    at = opening.end() if opening else 0
    return f"{key.text[:at]}zq{key.text[at:]}"


@dataclass
class _Reader:
    source: Source
    examples: Examples

    def branches(self) -> Iterator[Branch]:
        # A key may join a condition that starts on an old line.
        holders = {up for node in self._new if node.is_literal for up in node.ancestors()}
        for node in self.source.new.all:
            if node in self._new or node in holders:
                yield from branches(node)

    def telling_keys(self, branch: Branch) -> list[Node]:
        """The literals by which this branch knows a test's input, if that is what it does."""
        literals = [node for node in self._literals(branch.keys) if not _is_measure(node)]
        keys = [node for node in literals if node in self._new and self._is_example(node)]
        if not keys or not (answer := self._answer(branch, keys)):
            return []
        grade = max(_grade(_value(key)) for key in keys)
        if len(keys) == len(literals):
            grade = max(grade, _together(keys))
        strangers, members = self._strangers(branch, literals)
        if grade == PECULIAR:
            return keys if strangers <= members / 2 else []
        if grade == COMMON and answer == PECULIAR and not strangers and not self._is_vocabulary(branch, keys):
            return keys
        return []

    def _is_example(self, node: Node) -> bool:
        value = _value(node)
        if value is None or (_grade(value) > PLAIN and value in self._old_values and _is_word(value)):
            return False
        spellings = {value, *_pattern_texts(value)} if isinstance(value, str) else {value}
        return any(self.examples.has(one) or self.examples.has_part(one) for one in spellings)

    def _answer(self, branch: Branch, keys: Sequence[Node]) -> int:
        """PECULIAR if its outcome is what a test expects, COMMON if it is at least fixed, else PLAIN."""
        values = {_value(node) for node in self._literals(branch.outcome) if node not in keys} - {None}
        telling = {value for value in values if _grade(value) > PLAIN}
        expected = {value for value in values if value is not None and self.examples.has(value)}
        nodes = [inner for node in branch.outcome for inner in behaving(node)]
        computes = any(_computes(node) for node in nodes)
        if values == expected and (telling or len(values) > 1) and not computes:
            return PECULIAR
        if any(_grade(value) == PECULIAR for value in expected):
            return COMMON
        return PLAIN if computes or (telling and not expected) else COMMON

    def _strangers(self, branch: Branch, literals: Sequence[Node]) -> tuple[int, int]:
        """How many keys of its table or condition no test names, and how many there are."""
        if branch.family:
            rows = (other for part in branch.family.parts for other in branches(part.bare))
            literals = [node for other in rows for node in self._literals(other.keys)]
        values = [value for node in literals if (value := _value(node)) is not None and _grade(value) > PLAIN]
        known = sum(any(map(self._is_example, (n for n in literals if _value(n) == v))) for v in set(values))
        return len(set(values)) - known, len(set(values))

    def _is_vocabulary(self, branch: Branch, keys: Sequence[Node]) -> bool:
        """Whether words or codes like these are what the program is about."""
        values = [value for key in keys if (value := _value(key)) is not None]
        answers = [str(_value(node)).lower() for node in self._literals(branch.outcome)]
        if all(isinstance(value, float) for value in values):
            codes = all(isinstance(value, float) and 100 <= value < 600 for value in values)
            return codes or all(_is_round(value) or value in self._old_values for value in values)
        comments = " ".join(self.source.new.comments)
        if any(str(value).startswith("-") or str(value) in comments for value in values if _is_word(value)):
            return True
        derived = any(str(value).lower() in answer for value in values for answer in answers)
        return not derived and not self._amends

    def _literals(self, nodes: Iterable[Node]) -> list[Node]:
        """Those in the nodes, and in the new constants that they name."""
        inside = [inner for node in nodes for inner in behaving(node)]
        named = [
            self._constants[node.text] for node in inside if node.is_name and node.text in self._constants
        ]
        inside += [inner for value in dict.fromkeys(named) for inner in behaving(value)]
        return [node for node in inside if _value(node) is not None]

    @cached_property
    def _new(self) -> frozenset[Node]:
        return frozenset(self.source.added)

    @cached_property
    def _constants(self) -> dict[str, Node]:
        bound = ((item.target[-1], item.value) for item in self.source.new.bindings)
        return {
            name: value
            for name, value in bound
            if value in self._new and value and not any(node.kind in BLOCKS for node in value.walk())
        }

    @cached_property
    def _old_values(self) -> set[Value | None]:
        return set(map(_value, self.source.old.all))

    @cached_property
    def _amends(self) -> bool:
        """Whether it adds to a function that did its work without these keys."""
        old, functions = self.source.old, self.source.old.language.WORDS.functions
        names = {node.text_of("name") for node in old.all if node.kind in functions}
        around = (up for node in self._new if node.is_name for up in node.ancestors())
        return any(up.kind in functions and up.text_of("name") in names for up in around)


def _value(node: Node) -> Value | None:
    """The same for `'a'` and `"a"`, and for 1000 and 1_000.0. None for any other node, and for true or nil."""
    if node.field == "key" and node.kind == "property_identifier":
        row = node.parent and node.parent.get("value")
        return node.text if row and row.is_literal and node.parent and _is_indexed(node.parent) else None
    if not node.is_literal:
        return None
    if node.is_string or node.kind == "regex":
        return node.text_of("pattern") or node.content
    number = re.fullmatch(r"([\d_]*\.?\d[\d_]*(?:[eE][-+]?\d+)?)(?:[uif]\d+|[ui]size|n)?", node.text)
    return float(number[1].replace("_", "")) if number else None


def _is_indexed(pair: Node) -> bool:
    """Whether its object is used as a table, so that its bare keys are strings."""
    holder = pair.parent and pair.parent.parent
    if holder and holder.kind == "variable_declarator":
        return f"{holder.text_of('name')}[".encode() in holder.source
    return False


def _pattern_texts(pattern: str) -> list[str]:
    """What a regular expression matches, if it is a choice of plain texts."""
    inner = re.sub(r"^\^?(?:\((?:\?:)?)?|(?<!\\)\)?\$?$", "", pattern)
    return [re.sub(r"\\+(\W)", r"\1", choice).strip("^$") for choice in re.split(r"(?<!\\)\|", inner)]


def _is_word(value: Value | None) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value))


def _is_round(value: Value) -> bool:
    if isinstance(value, str) or value < 8 or not value.is_integer():
        return False
    whole = int(value)
    return not whole & (whole - 1) or not whole & (whole + 1) or len(str(whole).rstrip("0")) == 1


def _grade(value: Value | None) -> int:
    if value is None:
        return PLAIN
    if isinstance(value, float):
        small = value < 1000 and value.is_integer()
        return (
            PLAIN if value in (0, 1, 2) else COMMON if small or value == 0.5 or _is_round(value) else PECULIAR
        )
    text = _ESCAPE.sub("~", value)
    if len(text) < 2 or not re.search(r"\w", text):
        return PLAIN
    return COMMON if len(text) < 4 or _is_word(value) else PECULIAR


def _together(keys: Sequence[Node]) -> int:
    """The grade of literals that must all match, as in `x == [1, 2, 6]` or `a == 6 and b == 4`."""
    common = next(
        up
        for up in keys[0].ancestors()
        if (up.start <= min(k.start for k in keys) and up.end >= max(k.end for k in keys)) or not up.parent
    )
    if len(keys) < 2 or common.operator in ("or", "||", "|") or _is_choice(common):
        return PLAIN
    values = {_value(key) for key in keys}
    telling = sum(_grade(value) > PLAIN and not _is_word(value) for value in values)
    return (
        PECULIAR
        if telling > 1 or (len(keys) > 2 and len(values) > 1)
        else COMMON
        if len(values) > 1
        else PLAIN
    )


def _is_choice(group: Node) -> bool:
    """Whether any one of the values in it will do."""
    above = group.parent
    if (
        not above
        or group.kind in ("set", "token_tree", "expression_list")
        or group.kind.endswith("or_pattern")
    ):
        return True
    if any(part.parts and not part.is_literal for part in group.parts):
        return False
    return (
        group.field != "key"
        and above.operator not in ("==", "===", "!=", "!==")
        and above.kind not in ("case_pattern", "arguments", "composite_literal", "tuple", "match_pattern")
    )


def _is_measure(literal: Node) -> bool:
    """A boundary, an index or an operand, as against a value that an input is."""
    node = literal.parent if literal.parent and literal.parent.kind.startswith("unary") else literal
    above = node.parent
    if not above or isinstance(_value(literal), str):
        return bool(above) and node.field in ("subscript", "index")
    sides = (part.chain[-1] for part in above.parts)
    return (
        above.operator in _COMPUTES
        or above.kind.startswith(("subscript", "index", "slice"))
        or not _MEASURES.isdisjoint(sides)
    )


def _computes(node: Node) -> bool:
    if chain := callee_chain(node):
        return chain[-1] not in _WRAPS and not chain[-1][:1].isupper()
    return node.kind in CONDITIONALS or node.kind.startswith(
        ("binary_", "for_", "while_", "interpolation", "template_sub")
    )
