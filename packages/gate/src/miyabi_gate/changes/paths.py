"""What a path's name says about it."""

import re
import unicodedata
from functools import lru_cache

from miyabi_gate.settings import GateConfig

_LOCKFILE = re.compile(
    r"(^|/)((uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer|yarn|bun|deno|flake|mix|pixi|pubspec)\.lock|bun\.lockb"
    r"|package-lock\.json|npm-shrinkwrap\.json|packages\.lock\.json|pnpm-lock\.yaml|go\.sum|pylock\.toml)$"
)
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in)|Pipfile|uv\.toml"
    r"|package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(\.yml)?|Cargo\.toml|go\.mod|Gemfile|composer\.json"
    r"|\.python-version|\.nvmrc|\.tool-versions|patches/[^/]+\.patch)$"
)
_TEST_FILE = re.compile(
    r"(^|/)(test[_-][^/]*\.(py|[cm]?[jt]sx?|sh|rb|c|cpp|lua)|tests?\.(py|[cm]?[jt]s|sh)"
    r"|[^/]*[._-](test|spec|cy)(-d)?\.(py|[cm]?[jt]sx?|go|rb|sh|exs|dart|c|cc|cpp)"
    r"|[^/]*Tests?\.(java|kt|cs|php|swift|scala)|[^/]*\.bats)$"
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__fixtures__|test[_-]?(data|cases|fixtures))/"
    r"|^(testing|e2e|fixtures)/|^spec/.*\.(rb|js|json|ya?ml)$"
)
_SNAPSHOT = re.compile(
    r"(^|/)(__snapshots__|snapshots)/.*\.(snap|ambr|txt|json)$|\.(snap|snapshot|ambr|golden)$"
)
_DOCS = re.compile(
    r"^docs?/|^(mkdocs\.yml|\.readthedocs\.ya?ml|CITATION\.cff)$|^(changelog(\.d)?|news)/[\w.-]*\d\.[a-z]{4,}$"
    r"|(^|/)(README|CHANGELOG|CHANGES|HISTORY|NEWS|LICEN[CS]E|COPYING|NOTICE|AUTHORS)(\.(md|rst|txt))?$"
    r"|^(?!(.*/)?(src|lib)/).*\.(?i:md|mdx|rst|adoc)$"
)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_lockfile(path: str) -> bool:
    return bool(_LOCKFILE.search(path))


def decides_setup(path: str) -> bool:
    return is_lockfile(path) or bool(_MANIFEST.search(path))


def is_test_file(path: str) -> bool:
    """Named as runners expect of a file that holds tests."""
    return bool(_TEST_FILE.search(path))


def is_snapshot(path: str) -> bool:
    return bool(_SNAPSHOT.search(path))


def belongs_to_tests(path: str) -> bool:
    named = is_test_file(path) or is_snapshot(path) or path.rpartition("/")[2] == "conftest.py"
    return named or bool(_TEST_FOLDER.search(path))


def is_docs(path: str) -> bool:
    return bool(_DOCS.search(path))


def is_protected(config: GateConfig, path: str) -> bool:
    """Whether `review.protected` covers `path`, in any spelling that some file system takes for the same."""
    folded = _fold(path)
    return any(_pattern(glob).match(folded) for glob in (".git", *config.review.protected))


def _fold(path: str) -> str:
    visible = "".join(
        char for char in unicodedata.normalize("NFKC", path) if unicodedata.category(char) != "Cf"
    )
    parts: list[str] = []
    for part in visible.casefold().replace("\\", "/").split("/"):
        if part == "..":
            del parts[-1:]
        elif name := part.rstrip(". "):
            parts.append(name)
    return "/".join(parts)


@lru_cache(maxsize=256)
def _pattern(glob: str) -> re.Pattern[str]:
    """As in .gitignore: without a slash it matches at any depth, and a folder covers what is in it."""
    anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    pieces = re.findall(r"\*\*/|\*\*|\[[^\]\[]+\]|.", _fold(glob).removesuffix("/**"))
    return re.compile(anywhere + "".join(map(_piece, pieces)) + "(?:/|$)", re.S)


def _piece(piece: str) -> str:
    if re.fullmatch(r"\[!?(?:[a-z]-z|a-[a-z]|0-9|[\w.])+\]", piece):
        return piece.replace("[!", "[^")
    return _GLOB.get(piece, re.escape(piece))
