"""Tests that share a file with code or prose."""

from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.language import Editing, Example
from miyabi_ecosystems.source.table import language_of, read_code


def _editing(path: str) -> Editing:
    language = language_of(path)
    return (language.EDITING if language else None) or Editing()


def graft_tests(path: str, code_from: str, tests_from: str) -> str | None:
    """`code_from` with the inline tests of `tests_from`. None if there are none that can be separated."""
    if not (graft := _editing(path).graft):
        return None
    code, tests = parted(path, code_from, tests_from), parted(path, tests_from, code_from)
    if not (code and tests and (code[1].nodes or tests[1].nodes)):
        return None
    return graft(code[0].nodes[0], tests[0].nodes[0])


def inline_tests(path: str, text: str, other: str = "") -> str:
    """The tests inside a source file that `graft_tests` cannot separate from its code."""
    parts = parted(path, text, other) if not _editing(path).graft else None
    return "\n".join(
        [*(example.text for example in examples(path, text, other)), parts[1].text if parts else ""]
    ).strip()


def parted(path: str, text: str, other: str = "") -> tuple[Code, Code] | None:
    """A source file as its code and its inline tests, if it can be read."""
    whole = read_code(path, text, other)
    if whole is None:
        return None
    tests = whole.language.inline(whole.nodes[0])
    return Code(whole.language, whole.nodes, frozenset(tests)), whole.of(*tests)


def examples(path: str, text: str, other: str = "") -> list[Example]:
    if not (read := _editing(path).examples):
        return _prompted(text)
    code = read_code(path, text, other) if "```" in text else None
    return read(code.nodes[0]) if code else []


def _prompted(text: str) -> list[Example]:
    found: list[Example] = []
    reading = False
    for number, line in enumerate(map(str.strip, text.split("\n") if ">>> " in text else ()), 1):
        if line.startswith(">>> "):
            found.append(Example(number, line[4:]))
            reading = True
        elif reading := reading and bool(line) and not line.startswith(('"""', "'''", "```")):
            last = found.pop()
            continues = line.startswith("...") and not last.printed
            source = f"{last.source}\n{line[4:]}" if continues else last.source
            found.append(Example(last.line, source, "" if continues else f"{last.printed}\n{line}".strip()))
    return found
