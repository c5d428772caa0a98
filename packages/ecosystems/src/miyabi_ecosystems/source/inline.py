"""Tests that share a file with code or prose."""

from dataclasses import dataclass

from miyabi_ecosystems.rust import grammar as rust
from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.table import language_of, read_code

_NOT_RUN = {"text", "ignore", "toml", "json", "sh", "bash", "console", "txt", "yaml"}


@dataclass(frozen=True)
class Example:
    """A doctest: `source` is run, and must print `printed`."""

    line: int
    source: str
    printed: str = ""

    @property
    def text(self) -> str:
        return " ".join(f"{self.source} {self.printed}".replace('"', "'").split())


def graft_tests(path: str, code_from: str, tests_from: str) -> str | None:
    """`code_from` with the inline tests of `tests_from`. None if there are none that can be separated."""
    if language_of(path) is not rust:
        return None
    code, tests = read_code(path, code_from), read_code(path, tests_from)
    if not (code and tests and (rust.inline(code.nodes[0]) or rust.inline(tests.nodes[0]))):
        return None
    return rust.graft(code.nodes[0], tests.nodes[0])


def inline_tests(path: str, text: str) -> str:
    """The tests inside a source file that `graft_tests` cannot separate from its code."""
    parts = parted(path, text) if language_of(path) is not rust else None
    return "\n".join(
        [*(example.text for example in examples(path, text)), parts[1].text if parts else ""]
    ).strip()


def parted(path: str, text: str) -> tuple[Code, Code] | None:
    """A source file as its code and its inline tests, if it can be read."""
    whole = read_code(path, text)
    if whole is None:
        return None
    tests = whole.language.inline(whole.nodes[0])
    return Code(whole.language, whole.nodes, frozenset(tests)), whole.of(*tests)


def examples(path: str, text: str) -> list[Example]:
    return _fenced(path, text) if language_of(path) is rust else _prompted(text)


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


def _fenced(path: str, text: str) -> list[Example]:
    """Each line of code in Rust's doc comments, so that adding one alters no other."""
    code = read_code(path, text) if "```" in text else None
    docs = (node for node in code.all if node.text.startswith(("///", "//!", "/**", "/*!"))) if code else ()
    found, fence, last = [], None, 0
    for comment in (node for node in docs if node.is_comment):
        # A fence that is left open ends with its item's comments.
        fence = fence if comment.line <= last + 1 else None
        for last, line in enumerate(comment.text.splitlines(), comment.line):
            said = line.strip().lstrip("/*!").strip()
            if said.startswith("```"):
                fence = set(said.lstrip("`").split(",")) if fence is None else None
            elif fence is not None and said and not fence & _NOT_RUN:
                found.append(Example(last, said, " ".join(sorted(fence - {"", "rust"}))))
    return found
