"""The spellings of a marker: finding them in bytes, and reading them out of a comment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

_OPENER = re.compile(r"^\s*(?:<!--|<#|--\[=*\[|=begin\b|[#/*!;-]+)?")
_CLOSER = re.compile(r"(?:\*{1,99}/|-->|#>|^=end)\s*$")
_LONG_BRACKET = re.compile(r"(?:--)?\]=*\]$")
_DIRECTIVE = re.compile(r"@\w|noqa|(?:type|pylint|pragma|fmt|go|nolint|rubocop):|eslint-|prettier-|NOTE\b")
_LONGEST = 2000


@dataclass
class Mention:
    """`row` counts from the comment's first line."""

    marker: str
    row: int
    owner: str | None
    lines: list[str]


def offsets(source: bytes, markers: Sequence[str]) -> list[int]:
    """Where a marker may stand. `find` is many times faster than a pattern, so it goes first."""
    upper, spelled, found = source.upper(), _candidate(), []
    for marker in markers:
        needle, at = marker.encode(), -1
        while (at := upper.find(needle, at + 1)) >= 0:
            if spelled.match(source, at):
                found.append(at)
    return sorted(found)


def mentions(comment: str, markers: Sequence[str]) -> Iterator[Mention]:
    """A marker opens a line of the comment, or stands within one and is followed by a colon."""
    leading, within = _spellings(tuple(markers))
    if comment.startswith("--["):
        comment = _LONG_BRACKET.sub("", comment)
    current, margin = None, 0
    for row, line in enumerate(comment.split("\n")):
        bare = _OPENER.sub("", _CLOSER.sub("", line[:_LONGEST]))
        text = bare.strip()
        indent = len(bare) - len(bare.lstrip())
        if found := leading.match(text) or within.search(text):
            if current:
                yield current
            rest = text[found.end() :].strip()
            owner = (found["owner"] or "").strip() or None
            current, margin = Mention(found["marker"].upper(), row, owner, [rest] if rest else []), indent
        elif current and _continues(current.lines, text, deeper=indent > margin):
            current.lines.append(text)
        elif current:
            yield current
            current = None
    if current:
        yield current


def _continues(lines: list[str], text: str, *, deeper: bool) -> bool:
    if not any(map(str.isalnum, text)) or _DIRECTIVE.match(text):
        return False
    # After a full stop, a line at the same margin is as likely to be about the code below.
    return deeper or not lines or not lines[-1].endswith((".", "?", "!", "。"))


@cache
def _candidate() -> re.Pattern[bytes]:
    return re.compile(rb"(?<!\w)[A-Z]+(?!\w)|(?<!\w)[A-Za-z]+(?:\([^)\n]{0,80}\))?:|(?<=[@\\])[A-Za-z]+\b")


@cache
def _spellings(markers: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """In any case but capitals, a marker needs its colon or `@`: `hack` and `note` are also just words."""
    word = "|".join(markers)
    name = r"(?: ?\((?P<owner>[^()]{0,80})\)(?=[:\s]|$))?"
    marker = rf"(?:{word})(?![A-Za-z\d_])|(?i:{word})(?=(?:\([^()]*\))?:)|(?<=[@\\])(?i:{word})\b"
    return (
        re.compile(rf"[\s#/*!:@\\\[(<>=+-]*(?P<marker>{marker}){name}(?:[\]:：!,.]+(?!\w)|[:：]| +-+ )?"),  # noqa: RUF001
        re.compile(
            rf"(?:(?P<opened>(?:#|//) ?)|\s)(?<=[\s#/])(?P<marker>{word})\b{name}(?(opened):?|:)(?!\S)"
        ),
    )
