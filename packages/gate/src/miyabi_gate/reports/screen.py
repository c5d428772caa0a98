"""One screen for a person at a terminal: the verdict, each row, the tests that prove it, and what to do next."""

import shlex
import textwrap
from collections.abc import Iterator

from miyabi_contract import counted, one_line
from miyabi_gate.reports.text import ROW_TITLES, headline, place_of
from miyabi_gate.verdict import Finding, Names, Verdict

_WIDTH = 100
_MARKS = {"passed": "✓", "failed": "✗", "unknown": "?", "not-owed": "-"}
_SHOWN = 5
_OUTPUT_LINES = 8


def screen(verdict: Verdict, pull: int | None = None) -> str:
    """`pull` is the number of the pull request that was judged, if it was one."""
    size = f"{counted(verdict.files, 'file')}, {counted(verdict.lines, 'line')}"
    claim = f", as a {verdict.claim}" if verdict.claim in ("bug", "feature", "refactor") else ""
    lines = [f"{headline(verdict)}  ({size} against {verdict.base[:10]}{claim}; score {verdict.score})", ""]
    for row in verdict.rows:
        if row.name != "reading" or row.status in ("passed", "failed"):
            lines += _wrapped(f"  {_MARKS[row.status]} {ROW_TITLES[row.name]:<19}", row.reason)
    lines += _names(
        "Red on the base, green now" + " (on the base they fail to load)" * verdict.weak_red,
        verdict.red_green,
    )
    lines += _names("Flaky", verdict.flaky) + _names("Already red on the base", verdict.already_red)
    lines += _findings(verdict)
    if verdict.not_seen:
        lines += [
            "",
            "Not seen",
            *(line for item in verdict.not_seen for line in _wrapped("  ", item.why, "    ")),
        ]
    if verdict.sandboxed is False:
        lines += ["", "The checks ran unconfined, without a sandbox."]
    return "\n".join([*lines, "", *_wrapped("Next: ", next_step(verdict, pull))])


def next_step(verdict: Verdict, pull: int | None = None) -> str:
    kinds = {finding.kind for finding in verdict.findings if finding.severity in ("blocker", "major")}
    if verdict.ready:
        advice = any(finding.row == "strength" for finding in verdict.findings)
        return "It is ready." + " Tests for the lines in its findings would make the proof stronger." * advice
    if "empty" in kinds:
        return "Edit something, or name the change: `miyabi prove --base HEAD~1` judges the last commit."
    if kinds and kinds <= {"expectation-changed", "not-run"}:
        places = dict.fromkeys(item.path for item in verdict.findings if item.expectation and item.path)
        flags = " ".join(f"--accept {shlex.quote(path)}" for path in places)
        how = f"a maintainer runs `miyabi pr accept {pull}`" if pull else f"run it again with `{flags}`"
        if "not-run" in kinds:
            return f"Add tests that call that code. If all of it is meant as it is, {how}."
        return f"If the new expectations are what you want, {how}."
    if kinds and kinds <= {"missing-test", "hollow-test", "not-run"}:
        refactor = " If behaviour stays the same, say so with `--claim refactor`." * (
            pull is None and verdict.claim == "change"
        )
        return f"Add a test that runs the changed code and fails without the change.{refactor}"
    if hosts := verdict.refused_hosts:
        return f"If the checks may reach {', '.join(hosts)}, add that to sandbox.hosts in .miyabi.toml."
    if "witness-failed" in kinds and pull:
        return f"Mend the change, or, if the witness's test is wrong, a maintainer runs `miyabi pr accept {pull}`."
    if kinds & {"no-test-command", "still-red"}:
        return (
            "Make the checks pass on the base, or commit other commands there under [checks] in .miyabi.toml."
        )
    if "protected-path" in kinds:
        return "Make the change to protected paths by itself, for a person to review."
    return "Deal with the findings, then " + ("push again." if pull else "run `miyabi prove` again.")


def _findings(verdict: Verdict) -> list[str]:
    reasons = {row.reason for row in verdict.rows}
    worth = [
        item
        for item in verdict.findings
        if item.path or item.output or (item.severity != "note" and item.message not in reasons)
    ]
    lines = [line for finding in worth[:_SHOWN] for line in _finding(finding, finding is worth[0])]
    more = [f"  and {len(worth) - _SHOWN} more, which --json lists"] if worth[_SHOWN:] else []
    return ["", "Findings", *lines, *more] if lines else []


def _finding(finding: Finding, with_output: bool) -> Iterator[str]:
    edit, place = finding.expectation, f"{place_of(finding)}: " if finding.path else ""
    yield from _wrapped("  ", place + ("Accepted." if edit and edit.accepted else finding.message), "    ")
    if edit:
        sides = (("-", edit.old), ("+", edit.new))
        yield from (f"    {sign} {line}"[:_WIDTH] for sign, side in sides for line in side.splitlines()[:3])
    elif finding.output and with_output:
        ending = [line for line in finding.output.splitlines() if line.strip()][-_OUTPUT_LINES:]
        yield from (f"    | {line}"[:_WIDTH] for line in ending)


def _names(title: str, names: Names) -> list[str]:
    more = [f"  and {names.count - _SHOWN} more"] if names.count > _SHOWN else []
    return (
        ["", title, *(f"  {_shortened(name)}" for name in names.first[:_SHOWN]), *more] if names.count else []
    )


def _shortened(name: str) -> str:
    """A test's name begins with its file and ends with what is particular to it."""
    name, room = one_line(name), _WIDTH - 2
    return name if len(name) <= room else f"{name[: room // 3]}…{name[-2 * room // 3 + 2 :]}"


def _wrapped(opening: str, text: str, indent: str | None = None) -> list[str]:
    return textwrap.wrap(
        one_line(text),
        _WIDTH,
        initial_indent=opening,
        subsequent_indent=indent or " " * len(opening),
        break_long_words=False,
        break_on_hyphens=False,
    ) or [opening.rstrip()]
