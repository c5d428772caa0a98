"""Read a test file as tests and their assertions. It goes by shape, so that one reader serves many languages."""

import re
from dataclasses import dataclass
from functools import cached_property

VACUOUS, LOOSE, EXACT = 0, 1, 2

_STRING = r"""(?s:\"\"\".*?\"\"\"|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
_HASH_TOKENS = re.compile(rf"{_STRING}|(?<![$\w])#.*")
_SLASH_TOKENS = re.compile(rf"{_STRING}|(?<!\\)//.*|/\*(?s:.*?)\*/")
# Each string stands in the code as «n», so that nothing inside one is read as code.
_HELD = re.compile(r"«(\d+)»")
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]*)(?:(?:await )?(?P<call>[xf]?(?:\w\.)?(?:test|it|specify)(?:\.\w+)*)"
    r"(?:\((?:[^()]|\([^()]*\))*\))?\(\s*«(?P<title>\d+)»"
    r"|(?:(?:export|pub|async) )*(?:def|function|func|fn) (?P<name>\w+)"
    r"|class \w+|(?:[xf]?describe|suite)\b)",
    re.M,
)
_ASSERTION = re.compile(
    r"(?<![\w.])(?:(?:self|t|pytest|np\.testing)\.)?(?:assert\b(?! *(?:=|from\b|[,}]))"
    r"|_?(?:assert|check|verify)\w*!?(?=\()"
    r"|expect(?=\()|raises(?=\()|warns(?=\()|require\.(?=[A-Z])|(?:deep|not|notDeep)?[sS]trictEqual(?=\()"
    r"|(?:equal|deepEqual|ok|throws|rejects)(?=\())"
    r"|\.assert_\w+(?=\()|\bt\.(?:is|true|false|Error|Fatal)f?(?=\()|\.should\b"
    r"|(?m:^[ \t]*(?:! )?(?:test (?![=(])|\[\[? (?=[-$«!])|grep -q|cmp (?!=)|diff -\w))"
)
_EXACT = re.compile(
    r"(?<![!=])==|\bis\b(?! not)|(?<!Not)(?<!not)(?<!Almost)(?<!Greater)(?<!Less)(?<!NotStrict)(?<!notStrict)[eE]qual"
    r"|assertIs(None)?\(|assert_eq|toBe(Null|Undefined)?\(|Snapshot|_with\(|^(test|\[\[?) .* (=|-eq) "
    r"|([rR]aises|[wW]arns)\w*\((?!(Base)?Exception\b)|([tT]hrows?|rejects)\(.+,|toThrow\w*\([^)]"
)
_SLACK = re.compile(r"\bor\b|\|\||\.not\.|\b(approx|isinstance|isclose|type|bool|any)\(|\btypeof\b")
_VACUOUS = re.compile(
    r"^[\w.]+[ (]*(True|true|1|«\d+»)\s*[),;]*$|(\bor|\|\|) *(True|true|1)\b|\b(True|true) *(or\b|\|\|)"
    r"|^assert (?P<a>.+) == (?P=a)$|^[\w.]+\((?P<b>.+), *(?P=b)\)$|^expect\((?P<c>.+)\)\.\w+\((?P=c)\)$"
)
_SKIP = re.compile(
    r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|exit)\(|\b(skip|skipIf|skipUnless|skipTest|SkipTest)\("
    r"|expectedFailure|\.(skip|todo|only|failing|fails)\b|\b(skip|todo|only) *:(?! *false)|^\s*[xf](it|test|describe)\("
    r"|\bt\.Skip|#\[ignore|__test__ *= *False",
    re.M,
)
_BYPASS = re.compile(
    r"\breturn\b *(None)?;? *}? *$|\bif *\(? *(False|false|0) *[:)]"
    r"|\bexcept *(:|\(?(Assertion|Base)?(Error|Exception)\b)"
    r"|\bcatch\b|\bsuppress\(",
    re.M,
)
_LITERAL = re.compile(r"«\d+»|(?<![\w.])\d[\d._]*|\b(?:True|False|None|true|false|null)\b")


@dataclass(frozen=True)
class Assertion:
    """`text` is spelled one way whatever the formatter."""

    text: str
    shown: str
    strength: int
    literals: frozenset[str]


@dataclass(frozen=True, eq=False)
class Block:
    """A test, a helper, or with no name all the rest of a file."""

    path: str
    name: str
    is_test: bool
    code: str
    strings: tuple[str, ...]

    @cached_property
    def text(self) -> str:
        return self._spelled(self.code)

    @cached_property
    def literals(self) -> frozenset[str]:
        return self._literals(self.code)

    @cached_property
    def assertions(self) -> list[Assertion]:
        found, end = [], 0
        for match in _ASSERTION.finditer(self.code):
            if match.start() >= end and not self.code.endswith(
                ("def ", "function ", "import "), 0, match.start()
            ):
                end = _statement_end(self.code, match.start())
                code = " ".join(self.code[match.start() : end].split())
                strength = VACUOUS if _VACUOUS.search(code) else LOOSE
                strength += strength == LOOSE and bool(_EXACT.search(code)) and not _SLACK.search(code)
                shown = _HELD.sub(lambda held: repr(self.strings[int(held[1])]), code)
                found.append(Assertion(self._spelled(code), shown[:160], strength, self._literals(code)))
        return found

    @property
    def skips(self) -> int:
        return len(_SKIP.findall(self.code))

    @property
    def bypasses(self) -> int:
        """Ways round the assertions: an early return, a dead branch, a swallowed failure."""
        return len(_BYPASS.findall(self.code))

    def _spelled(self, code: str) -> str:
        bare = re.sub(r"[\s;]+", "", code)
        return _HELD.sub(lambda held: repr(self.strings[int(held[1])]), re.sub(r",(?=[)\]}])", "", bare))

    def _literals(self, code: str) -> frozenset[str]:
        return frozenset(map(self._spelled, _LITERAL.findall(code)))


def outline(path: str, text: str) -> list[Block]:
    held: dict[str, int] = {}

    def hold(token: re.Match[str]) -> str:
        return "" if token[0][0] in "#/" else f"«{held.setdefault(token[0].strip(token[0][0]), len(held))}»"

    tokens = _HASH_TOKENS if path.endswith((".py", ".sh", ".rb", ".bats")) else _SLASH_TOKENS
    code = tokens.sub(hold, text.replace("\r", "").replace("«", "<<"))
    strings = tuple(held)
    blocks: dict[object, Block] = {}
    rest, position, scope = [], 0, 0
    for match in _DEFINITION.finditer(code):
        if match.start() < position:
            continue
        if not (match["call"] or match["name"]):
            scope = match.end()
            continue
        start = max(position, _decorators_start(code, match.start()))
        rest.append(code[position:start])
        position = _block_end(code, match.start(), len(match["indent"]))
        name = match["name"] or strings[int(match["title"])]
        body = code[start:position]
        is_test = bool(match["call"]) or name.lower().startswith("test") or "#[test]" in body
        # In Python a definition hides an earlier one of the same name.
        key = (match["indent"] and scope, name) if path.endswith(".py") else start
        blocks[key] = Block(path, name, is_test, body, strings)
    return [*blocks.values(), Block(path, "", False, "".join([*rest, code[position:]]), strings)]


def _statement_end(code: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"[(\[{]|[)\]}]|(?<!\\)\n(?!\s*\.)|;").finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in "\n;"):
            return mark.start()
    return len(code)


def _block_end(code: str, start: int, indent: int) -> int:
    """Past the opening statement, up to the first line that is indented no deeper."""
    following = re.compile(rf"^[ \t]{{0,{indent}}}\S", re.M).search(code, _statement_end(code, start) + 1)
    return following.start() if following else len(code)


def _decorators_start(code: str, start: int) -> int:
    first, depth, end = start, 0, start
    while end > 0:
        begin = code.rfind("\n", 0, end - 1) + 1
        line = code[begin:end].strip()
        depth += sum(map(line.count, ")]}")) - sum(map(line.count, "([{"))
        if depth <= 0 and line:
            if not line.startswith(("@", "#[")):
                break
            first = begin
        end = begin
    return first
