"""How much an assertion pins down, by rules that the languages share."""

from collections.abc import Sequence

from miyabi_ecosystems.source.language import EXACT, LOOSE, VACUOUS, Claim, words
from miyabi_ecosystems.source.syntax import Node

_SLACK = words(
    "approx isinstance isclose type bool any ANY anything Anything Boolean objectContaining arrayContaining"
    " stringContaining stringMatching closeTo"
)
_UNEQUAL = ("not", "almost", "greater", "less", "approx", "least", "most")
_EQUAL = ("equal", "snapshot", "eql", "identical")
_CHECKS = ("assert", "check", "verify", "expect")
_TRUE, _FALSE = ("True", "true", "1"), ("False", "false", "0")


def of_equality(operands: Sequence[Node]) -> int:
    """Of the claim that the first two are equal."""
    pair = [operand.bare for operand in operands[:2]]
    spellings = {"".join(operand.text.split()) for operand in pair}
    if len(pair) == 2 and (len(spellings) == 1 or all(map(_is_fixed, pair))):
        return VACUOUS
    slack = any(
        operand.operator == "typeof" or (operand.chain[-1] in _SLACK and _is_matcher(operand))
        for operand in pair
    )
    return LOOSE if slack else EXACT


def of_condition(node: Node, holds: bool = True) -> int:
    """Of the claim that a condition holds, or that it does not."""
    node = node.bare
    operator, parts = node.operator, node.parts
    if node.text in (_TRUE if holds else _FALSE) or node.is_string:
        return VACUOUS
    if operator in ("not", "!") and len(parts) == 1:
        return of_condition(parts[0], not holds)
    if operator in ("and", "&&", "or", "||"):
        sides = [of_condition(part, holds) for part in parts]
        return max(sides) if (operator in ("and", "&&")) == holds else min(LOOSE, *sides)
    if operator in (("==", "===", "is", "== ==") if holds else ("!=", "!==", "is not")):
        return of_equality(parts)
    if holds and node.arguments and says_equal(node.chain[-1]):
        return of_equality(node.arguments)
    return LOOSE


def says_equal(name: str) -> bool:
    name = name.lower()
    equal = any(word in name for word in _EQUAL) or name.endswith("_eq") or name == "eq"
    return equal and not any(word in name.replace("snapshot", "") for word in _UNEQUAL)


def by_name(call: Node, name: str, operands: Sequence[Node]) -> Claim | None:
    """A statement that calls something named like an assertion, whoever defines it."""
    if not (name.lstrip("_").lower().startswith(_CHECKS) and is_statement(call)):
        return None
    return Claim((call,), of_equality(operands) if says_equal(name) else LOOSE)


def is_statement(node: Node) -> bool:
    above = next((up for up in node.ancestors() if not up.kind.startswith("await")), node)
    return above.kind in ("expression_statement", "block", "arrow_function", "return_statement")


def is_never(condition: Node | None) -> bool:
    return condition is not None and of_condition(condition, holds=False) == VACUOUS


def _is_matcher(node: Node) -> bool:
    """Rather than a field that happens to be called `type`."""
    return node.get("arguments") is not None or node.chain[-1] in ("ANY", "Anything")


def _is_fixed(node: Node) -> bool:
    return not any(part.is_name for part in node.walk())
