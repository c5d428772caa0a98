"""The commands of a command line."""

import shlex
from contextlib import suppress

from miyabi_ecosystems.shell.grammar import read

_ENTANGLING = ("pipeline", "subshell", "command_substitution", "compound_statement", "||", ";", "&")


def simple_commands(line: str) -> list[list[str]]:
    """Each one's words, unquoted, less its variables and redirections."""
    root, found = read("", line), []
    for command in (
        (node for node in root.walk() if node.kind == "command") if root and not root.has_error else ()
    ):
        with suppress(ValueError):
            words = (part.text for part in command.parts if part.field in ("name", "argument"))
            found.append([" ".join(shlex.split(word)) for word in words])
    return [words for words in found if words]


def steps(line: str) -> list[str] | None:
    """The commands that `&&` joins. None if it holds anything else, such as a pipe, a subshell or a second line."""
    root = read("", line)
    if root is None or root.has_error or len(root.children) != 1:
        return None
    nodes = list(root.walk())
    if any(node.kind in _ENTANGLING for node in nodes):
        return None
    joins = [node for node in nodes if node.kind == "&&"]
    edges = zip([0, *(node.end for node in joins)], [*(node.start for node in joins), None], strict=True)
    return [root.source[start:end].decode().strip() for start, end in edges]
