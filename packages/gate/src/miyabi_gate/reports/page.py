"""One self-contained HTML page: the verdict, and the diff with each finding on its line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from miyabi_contract import printable
from miyabi_contract.secrets import redact
from miyabi_gate.changes.diff import FileChange, patch_lines, read_diff
from miyabi_gate.changes.paths import is_lockfile
from miyabi_gate.context import Gate
from miyabi_gate.reports.screen import next_step
from miyabi_gate.reports.text import ROW_TITLES, headline, place_of
from miyabi_gate.verdict import Finding, Verdict

_LINES_SHOWN = 5000
_LINE_WIDTH = 1000


@dataclass(frozen=True)
class Line:
    """`gap` marks the first line of a hunk after the first."""

    sign: str
    number: int
    code: Markup
    findings: list[Finding]
    gap: bool


@dataclass(frozen=True)
class Shown:
    """`findings` are those that lie on none of its `lines`. `left_out` says why there are no lines."""

    path: str
    lines: list[Line]
    findings: list[Finding]
    left_out: str | None = None


def page(gate: Gate, verdict: Verdict) -> str:
    # Too large for the gate is too large to show.
    refused = any(finding.kind == "too-large" for finding in verdict.findings)
    diff = [] if refused else read_diff(gate.mirror.git.sealed(), verdict.base, verdict.commit)
    shown = list(_files(diff, verdict.findings, gate.runner.env))
    paths = {file.path for file in shown}
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    html = template.render(
        verdict=verdict,
        headline=headline(verdict),
        next_step=next_step(verdict),
        titles=ROW_TITLES,
        place_of=place_of,
        files=shown,
        general=[item for item in verdict.findings if item.path not in paths and item.kind != "not-read"],
        style=Markup((files(__package__) / "page.css").read_text(encoding="utf-8")),
    )
    return printable(html)


def _files(
    diff: Sequence[FileChange], findings: Sequence[Finding], env: Mapping[str, str]
) -> Iterator[Shown]:
    room = _LINES_SHOWN
    for file in diff:
        path = redact(file.path, env)
        own = [finding for finding in findings if finding.path in (path, file.old.path)]
        rows = list(patch_lines(file.patch))
        reasons = {
            "It holds a secret, so it is not shown.": any(finding.kind == "secret" for finding in own),
            "A binary file.": file.binary,
            "A lock file.": is_lockfile(path),
            "The page has no room for it.": len(rows) > room,
            "Its lines are as they were.": not rows,
        }
        if left_out := next((reason for reason, holds in reasons.items() if holds), None):
            yield Shown(path, [], own, left_out)
            continue
        room -= len(rows)
        codes = _highlighted(path, [redact(text, env)[:_LINE_WIDTH] for _, _, text in rows])
        # A removed line has the number of the one that follows it, and takes a finding only if none does.
        homes = {number: index for index, (_, number, _) in enumerate(rows)}
        lines = [
            Line(
                sign,
                number,
                code,
                [item for item in own if homes.get(item.line or 0) == index],
                number > last + 1,
            )
            for index, ((sign, number, _), code, last) in enumerate(
                zip(rows, codes, [rows[0][1], *(row[1] for row in rows)], strict=False)
            )
        ]
        yield Shown(path, lines, [item for item in own if item.line not in homes])


def _highlighted(path: str, texts: list[str]) -> list[Markup]:
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    source = "\n".join(text.replace("\r", "") for text in texts)
    # The formatter escapes the text, and closes its tags at the end of each line.
    lines = highlight(source + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")
    return [Markup(line) for line in (lines + [""] * len(texts))[: len(texts)]]
