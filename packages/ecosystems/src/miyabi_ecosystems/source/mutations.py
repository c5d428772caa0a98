"""The small wrong edits that each language allows, and how it does without a statement."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from miyabi_ecosystems.go import grammar as go
from miyabi_ecosystems.node import grammar as javascript
from miyabi_ecosystems.python import grammar as python
from miyabi_ecosystems.rust import grammar as rust
from miyabi_ecosystems.source.behaviour import ARMS, BLOCKS, CONDITIONALS, callee_chain
from miyabi_ecosystems.source.language import Language, words
from miyabi_ecosystems.source.syntax import Node


@dataclass(frozen=True)
class Spelling:
    """`nothing` is a value that any function may return, where the language has one."""

    negation: str = "!({})"
    nothing: str | None = None


SPELLINGS: dict[Language, Spelling] = {
    python: Spelling("not ({})", "None"),
    javascript: Spelling(nothing="undefined"),
    go: Spelling(),
    rust: Spelling(),
}
_OPERATIONS = words(
    "comparison_operator boolean_operator binary_operator binary_expression augmented_assignment"
    " augmented_assignment_expression assignment_statement compound_assignment_expr range_expression"
)
_PAIRS = [("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in")]
_PAIRS += [("and", "or"), ("&&", "||"), ("+", "-"), ("*", "/"), ("+=", "-="), ("..", "..="), ("<<", ">>")]
_PAIRS += [("True", "False"), ("true", "false")]
_OPPOSITE = dict(_PAIRS) | {new: old for old, new in _PAIRS}
_NUMBERS = words("integer number int_literal integer_literal float float_literal")
_TRUTHS = words("true false boolean_literal")


def without(language: Language, statement: Node) -> str:
    """What stands in for a statement that is taken out."""
    inside = statement.parent.kind if statement.parent else ""
    if language is python and inside in BLOCKS and statement.kind not in ARMS:
        return "pass"
    # Go refuses an import or a variable that is no longer used.
    if language is go and inside == "statement_list" and not statement.kind.endswith("declaration"):
        return f"if false {{ {statement.text} }}"
    return ""


def mutations(language: Language, node: Node) -> Iterator[tuple[int, str]]:
    """What `node` could wrongly be, each after its rank: the lower, the more it tells if no test notices."""
    if language not in SPELLINGS:
        return
    spelling, above = SPELLINGS[language], node.parent
    if node.kind in _OPERATIONS:
        yield from _operations(language, node)
    elif node.kind in _TRUTHS and node.text in _OPPOSITE:
        yield 2, _OPPOSITE[node.text]
    elif node.kind in _NUMBERS and node.named and node.field != "field":
        if whole := re.fullmatch(r"(0|[1-9]\d{0,17})(\.\d+)?", node.text):
            yield 2, f"{int(whole[1]) + 1}{whole[2] or ''}"
    elif node.kind == "expression_statement" and callee_chain(node.bare):
        yield 1, without(language, node)
    if not (above and node.named):
        return
    if node.field == "condition" and above.kind in CONDITIONALS and not node.kind.startswith("let_"):
        if node.kind == "parenthesized_expression":
            yield 3, f"({spelling.negation.format(node.text[1:-1])})"
        else:
            yield 3, spelling.negation.format(node.text)
    elif above.kind == "return_statement" and spelling.nothing and node.text != spelling.nothing:
        yield 4, spelling.nothing


def _operations(language: Language, node: Node) -> Iterator[tuple[int, str]]:
    # Joining text is no arithmetic, and JavaScript's `in` has no opposite.
    joins = any(part.is_string for part in node.parts)
    for sign in (child for child in node.children if not child.named and child.kind in _OPPOSITE):
        if (joins and sign.kind[0] in "+*") or (sign.kind == "in" and language is not python):
            continue
        before, after = node.source[node.start : sign.start], node.source[sign.end : node.end]
        text = before.decode() + _OPPOSITE[sign.kind] + after.decode()
        yield (0 if sign.kind in ("<", "<=", ">", ">=", "and", "or", "&&", "||") else 1), text
