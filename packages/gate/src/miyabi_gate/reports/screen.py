"""One screen for a person at a terminal: what was seen, each finding with its choices, and what to do next."""

import textwrap
from collections.abc import Iterable, Iterator

from miyabi_contract import counted, one_line
from miyabi_gate.changes.weakening import shortened
from miyabi_gate.decision import COUNTER_EXAMPLE
from miyabi_gate.reports.choices import accept_command, choices, next_step
from miyabi_gate.reports.text import ROW_TITLES, explained, headline, message_of, place_of, what_was_seen
from miyabi_gate.verdict import Finding, Names, Verdict

_WIDTH = 100
_MARKS = {"passed": "✓", "failed": "✗", "unknown": "?", "not-owed": "-"}
_SHOWN = 5
_OUTPUT_LINES, _TEST_LINES = 8, 30


def screen(verdict: Verdict, pull: int | None = None, *, in_ci: bool = False) -> str:
    """`pull` is the number of the pull request that was judged, if it was one."""
    lines = _wrapped("", f"{headline(verdict)}. {what_was_seen(verdict)}")
    lines += _findings(verdict, accept_command(pull, in_ci=in_ci))
    lines += _differences(verdict)
    if not any(rate.test in verdict.red_green.first for rate in verdict.failure_rates or ()):
        lines += _names(
            "Red on the base, green now" + " (on the base they fail to load)" * verdict.weak_red,
            verdict.red_green,
        )
    lines += _flaky(verdict)
    if verdict.not_seen:
        lines += [
            "",
            "Not seen",
            *(line for item in verdict.not_seen for line in _wrapped("  ", item.why, "    ")),
        ]
    step = _wrapped("Next: ", next_step(verdict, pull, in_ci=in_ci))
    return "\n".join([*lines, "", *_footer(verdict), "", *step])


def _footer(verdict: Verdict) -> Iterator[str]:
    shown = [row for row in verdict.rows if row.name != "reading" or row.status in ("passed", "failed")]
    yield "  ".join(f"{_MARKS[row.status]} {ROW_TITLES[row.name]}" for row in shown)
    measured = [
        row.reason for row in shown if row.name in ("strength", "behaviour") and row.status == "passed"
    ]
    size = f"{counted(verdict.files, 'file')}, {counted(verdict.lines, 'line')}"
    claim = f", as a {verdict.claim}" if verdict.claim in ("bug", "feature", "refactor") else ""
    unconfined = ["The checks ran unconfined, without a sandbox."] * (verdict.sandboxed is False)
    yield from _wrapped("", " ".join([f"{size} against {verdict.base[:10]}{claim}.", *measured, *unconfined]))


def _findings(verdict: Verdict, command: str) -> list[str]:
    """Every decision is shown, since one command accepts them all."""
    worth = _joined(
        item for item in verdict.findings if item.path or item.id or item.output or item.severity != "note"
    )
    shown = [item for at, item in enumerate(worth) if at < _SHOWN or item in verdict.unaccepted]
    lines = [line for finding in shown for line in _finding(finding, command, finding is worth[0])]
    more = [f"  and {len(worth) - len(shown)} more, which --json lists"] if len(worth) > len(shown) else []
    return ["", "Findings", *lines, *more] if lines else []


def _joined(findings: Iterable[Finding]) -> list[Finding]:
    """What is said of several places in the same words is said once."""
    alike: dict[Finding, list[Finding]] = {}
    for item in findings:
        alike.setdefault(item.but(path=None, line=None) if item.path else item, []).append(item)
    return [
        first.but(path=", ".join(map(place_of, (first, *rest))), line=None) if rest else first
        for first, *rest in alike.values()
    ]


def _finding(finding: Finding, command: str, with_output: bool) -> Iterator[str]:
    edit, place = finding.expectation, f"{place_of(finding)}: " if finding.path else ""
    yield from _wrapped("  ", place + "(accepted) " * bool(finding.accepted) + message_of(finding), "    ")
    if finding.accepted:
        return
    if edit and (edit.old or edit.new):
        most = _TEST_LINES if finding.kind == COUNTER_EXAMPLE else 3
        sides = (("-", edit.old), ("+", edit.new))
        yield from (
            f"    {sign} {line}"[:_WIDTH] for sign, side in sides for line in side.splitlines()[:most]
        )
    elif finding.output and with_output:
        ending = [line for line in finding.output.splitlines() if line.strip()][-_OUTPUT_LINES:]
        yield from (f"    | {line}"[:_WIDTH] for line in ending)
    if said := choices(finding, command):
        yield from _wrapped("    → ", said)


def _differences(verdict: Verdict) -> list[str]:
    lines = [
        line
        for one in explained(verdict)
        for opening, text in (("  ", one.call), ("    before  ", one.before), ("    after   ", one.after))
        for line in _wrapped(opening, text)
    ]
    return ["", "What it changes, as its tests ask", *lines] if lines else []


def _flaky(verdict: Verdict) -> list[str]:
    if not (rates := verdict.failure_rates):
        return _names("Flaky", verdict.flaky)
    rows = [
        f"  {f'{one.before}/{one.runs}':>7} {f'{one.after}/{one.runs}':>7}  {one_line(one.test)}"
        for one in rates
    ]
    return ["", "Runs that failed", f"  {'before':>7} {'after':>7}", *rows[: 2 * _SHOWN]]


def _names(title: str, names: Names) -> list[str]:
    more = [f"  and {names.count - _SHOWN} more"] if names.count > _SHOWN else []
    shown = (f"  {shortened(one_line(name), _WIDTH - 2)}" for name in names.first[:_SHOWN])
    return ["", title, *shown, *more] if names.count else []


def _wrapped(opening: str, text: str, indent: str | None = None) -> list[str]:
    return textwrap.wrap(
        one_line(text),
        _WIDTH,
        initial_indent=opening,
        subsequent_indent=indent or " " * len(opening),
        break_long_words=False,
        break_on_hyphens=False,
    ) or [opening.rstrip()]
