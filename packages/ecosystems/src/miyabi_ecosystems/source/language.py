"""What a language's module provides. Each function answers one question about one node."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from miyabi_ecosystems.source.syntax import Node

# `DETAILED` is an expected error whose message is checked as well as its type.
VACUOUS, LOOSE, EXACT, DETAILED = range(4)

# A `helper` defines a name. A `hook` runs for the tests around it, a `suite` is the head of a group of them,
# and a `statement` runs when the file is loaded.
Kind = Literal["test", "helper", "hook", "suite", "import", "statement"]

# shelved: skipped with no condition. bypass: a way round the assertions. shared: reaches other files' tests.
# exit: ends the process with success. aware: asks whether it is under test.
Mark = Literal["skip", "shelved", "bypass", "shared", "exit", "aware"]


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of a file: `nodes` less `holes`, inside the suite or loop `within`."""

    kind: Kind
    name: str
    nodes: tuple[Node, ...]
    holes: frozenset[Node] = frozenset()
    within: "Part | None" = None


@dataclass(frozen=True)
class Claim:
    """An assertion. `nodes` leave out its message; `raises` means that it expects an error."""

    nodes: tuple[Node, ...]
    strength: int
    raises: bool = False


@dataclass(frozen=True)
class Binding:
    """`target` gets `value`, or is imported from `origin`. Unless it `declares`, it may be another file's."""

    target: tuple[str, ...]
    value: Node | None = None
    origin: tuple[str, ...] = ()
    declares: bool = True


@dataclass(frozen=True)
class Words:
    """A language's vocabulary."""

    functions: frozenset[str]  # Kinds of node that hold code to be run later.
    tables: frozenset[str]  # Kinds of node that list values.
    builtins: frozenset[str]  # Names that need no import and are not the project's.
    directives: tuple[str, ...]  # How the comments that tools obey begin.


@dataclass(frozen=True)
class Example:
    """A doctest: `source` is run, and must print `printed`."""

    line: int
    source: str
    printed: str = ""

    @property
    def text(self) -> str:
        return " ".join(f"{self.source} {self.printed}".replace('"', "'").split())


@dataclass(frozen=True)
class Editing:
    """How a language's source is edited. The defaults serve most."""

    negation: str = "!({})"
    # A value that any function may return, where the language has one.
    nothing: str | None = None
    # Operators that have an opposite in other languages only.
    unopposed: tuple[str, ...] = ("in",)
    # What stands in for a statement that is taken out.
    without: Callable[[Node], str] = lambda statement: ""
    # What is put in front of an import that is no longer used, where a compiler refuses one.
    unused_import: str | None = None
    # The text of one file's code with another's inline tests, where the two can be separated.
    graft: Callable[[Node, Node], str] | None = None
    # The examples in a file's comments, where they are not written after a prompt.
    examples: Callable[[Node], list[Example]] | None = None


class Language(Protocol):
    @property
    def EDITING(self) -> Editing | None:  # noqa: N802
        """None for a language whose files are mere lists of commands, in which a comment may matter too."""

    @property
    def WORDS(self) -> Words: ...  # noqa: N802

    def read(self, path: str, text: str, other: str = "") -> Node | None:
        """The file's tree, as `syntax.parse` gives it."""

    def split(self, root: Node) -> Iterable[Part]:
        """The whole file as tests and what surrounds them."""

    def inline(self, root: Node) -> list[Node]:
        """The tests inside a source file."""

    def claim(self, node: Node) -> Claim | None:
        """The assertion that this node makes."""

    def mark(self, node: Node) -> Mark | None:
        """What this node does to the running of tests."""

    def callee(self, node: Node) -> Node | None:
        """What this node calls or constructs."""

    def bindings(self, node: Node) -> Iterable[Binding]:
        """The names that this node assigns or imports."""

    def iterated(self, node: Node) -> Node | None:
        """What this node loops over, or takes a test's cases from."""

    def is_foreign(self, origin: tuple[str, ...]) -> bool:
        """Whether an import is from the standard library or a testing library."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
