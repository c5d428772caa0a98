"""Which grammar reads which file."""

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language

# A name with a leading dot is an ending; any other is a whole file name, in lower case.
_FILES = {
    "bash": ".sh .bash .zsh .ksh .bats .bashrc .zshrc .envrc .dockerfile dockerfile containerfile",
    "c": ".c .m",
    "c_sharp": ".cs .csx",
    "cpp": ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .ino .cu .cuh .mm",
    "css": ".css .scss .less",
    "elixir": ".ex .exs",
    "go": ".go",
    "hcl": ".hcl .tf .tfvars",
    "html": ".html .htm .vue .svelte",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs .jsonc .json5",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "make": ".mk makefile gnumakefile",
    "markdown": ".md .markdown",
    "php": ".php .phtml",
    "powershell": ".ps1 .psm1 .psd1",
    "python": ".py .pyi .pyw .bzl .bazel",
    "ruby": ".rb .rake .gemspec rakefile gemfile vagrantfile",
    "rust": ".rs",
    "scala": ".scala .sc .sbt",
    "swift": ".swift",
    "toml": ".toml",
    "tsx": ".tsx",
    "typescript": ".ts .mts .cts",
    "xml": ".xml .xsd .xsl .xslt .svg .plist .csproj .xaml",
    "yaml": ".yml .yaml",
    "zig": ".zig",
}
_BY_NAME = {name: language for language, names in _FILES.items() for name in names.split()}
_ENTRY_POINTS = {
    "markdown_inline": ("markdown", "inline_language"),
    "php": ("php", "language_php"),
    "tsx": ("typescript", "language_tsx"),
    "typescript": ("typescript", "language_typescript"),
    "xml": ("xml", "language_xml"),
}
_INTERPRETERS = {b"python": "python", b"node": "javascript", b"ruby": "ruby", b"php": "php", b"lua": "lua"}
_SHEBANG = re.compile(rb"#!.*?\b(python|node|ruby|php|lua|(?:ba|da|k|z)?sh)[\d.]*\s")
_WITHOUT_GRAMMAR = (
    ".asm .bat .clj .cmake .cmd .dart .elm .erl .f90 .fs .gradle .graphql .groovy .hs .jl .lisp .ml .nim .nix "
    ".pl .pm .proto .pyx .r .sol .sql .tcl .tex .vb .vim"
)
UNSUPPORTED = frozenset(_WITHOUT_GRAMMAR.split())


def kind_of(path: str) -> str:
    """A file's ending, or its whole name if it has none."""
    _, dot, ending = path.rpartition("/")[2].lower().rpartition(".")
    return dot + ending


def by_kind(kind: str) -> str | None:
    return _BY_NAME.get(kind)


def by_shebang(head: bytes) -> str | None:
    found = _SHEBANG.match(head)
    return _INTERPRETERS.get(found[1], "bash") if found else None


@cache
def grammar(language: str) -> "Language":
    from tree_sitter import Language

    module, function = _ENTRY_POINTS.get(language, (language, "language"))
    return Language(getattr(import_module(f"tree_sitter_{module}"), function)())
