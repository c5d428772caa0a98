"""A verdict as Markdown, for a pull request or a job's summary."""

from miyabi_contract.markdown import code, fenced, inline, prose
from miyabi_gate.decision import TO_ACCEPT, blocks, unproves
from miyabi_gate.reports.text import ROW_TITLES, headline, place_of
from miyabi_gate.verdict import Finding, Names, Result, Verdict

MAX_EVIDENCE = 39_000
_OUTPUT_SHOWN = 1500
_NAMES_SHOWN = 10


def evidence(verdict: Verdict) -> str:
    """Markdown for a pull request's body, the most telling part first."""
    weaker = " (the weaker red: on the base they fail to import or compile)" if verdict.weak_red else ""
    blocks_of_text = [
        f"### {headline(verdict)} · score {verdict.score}/100",
        inline(verdict.reason),
        *(f"**Not seen: {inline(item.what)}.** {inline(item.why)}" for item in verdict.not_seen),
        _rows(verdict),
        _checks(verdict),
        _names(f"**Red on the base, green now**{weaker}", verdict.red_green),
        _strength(verdict),
        _names("**Weakened**", verdict.weakened),
        _names("**Flaky** (failed, then passed on the same code)", verdict.flaky),
        _names("**Already red** on the base, and not charged", verdict.already_red),
        f"**Review.** {prose(verdict.reading)}" if verdict.reading else "",
        "**Findings**" if verdict.findings else "",
        *map(_finding, verdict.findings),
    ]
    footer = _footer(verdict)
    kept, room = [], MAX_EVIDENCE - len(footer)
    for block in filter(None, blocks_of_text):
        room -= len(block) + 2
        if room < 0:
            kept.append("The rest is in the issue's record.")
            break
        kept.append(block)
    return "\n\n".join([*kept, footer])


def _rows(verdict: Verdict) -> str:
    words = {"passed": "passed", "failed": "**failed**", "unknown": "**unknown**", "not-owed": "not owed"}
    shown = " · ".join(f"{ROW_TITLES[row.name]}: {words[row.status]}" for row in verdict.rows)
    return f"Judged as {code(verdict.claim)}. {shown}" if verdict.claim else shown


def _checks(verdict: Verdict) -> str:
    rows = [
        f"| {inline(check.name + (f' ({check.suite})' if check.suite else ''))} | {code(check.command)} "
        f"| {_result(check.before)} | {_result(check.after)} |"
        for check in verdict.checks
    ]
    return (
        "\n".join(["| Check | Command | Before | After |", "| --- | --- | --- | --- |", *rows])
        if rows
        else ""
    )


def _result(result: Result | None) -> str:
    if result is None:
        return "not run"
    word = {"passed": "green", "failed": "**red**", "timed-out": "**timed out**"}[result.outcome]
    counts = {"passed": result.passed, "failed": result.failed, "skipped": result.skipped}
    shown = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return f"{word}: {shown}" if shown else word


def _strength(verdict: Verdict) -> str:
    sentences = [part.sentence for part in (verdict.coverage, verdict.strength) if part]
    return f"**Strength.** {' '.join(sentences)}" if sentences else ""


def _names(title: str, names: Names) -> str:
    lines = [f"- {code(name)}" for name in names.first[:_NAMES_SHOWN]]
    more = [f"- and {names.count - len(lines)} more"] if names.count > len(lines) else []
    return "\n".join([title, "", *lines, *more]) if lines else ""


def _finding(finding: Finding) -> str:
    place = f" {code(place_of(finding))}" if finding.path else ""
    accepted = finding.expectation and finding.expectation.accepted
    message = finding.message.removesuffix(TO_ACCEPT) if accepted else finding.message
    line = f"- **{finding.severity}** ({finding.row}){place}: {inline(message)}"
    if expectation := finding.expectation:
        sides = (("-", expectation.old), ("+", expectation.new))
        edit = "\n".join(f"{sign} {text}" for sign, side in sides for text in side.splitlines())
        return f"{line}{' Accepted by a maintainer.' * expectation.accepted}\n\n{fenced(edit, 'diff')}"
    if not finding.output or not (blocks(finding) or unproves(finding)):
        return line
    return f"{line}\n\n<details><summary>Output</summary>\n\n{fenced(finding.output[-_OUTPUT_SHOWN:])}\n\n</details>"


def _footer(verdict: Verdict) -> str:
    where = {
        None: "No check was run.",
        True: "The checks ran in a sandbox.",
        False: "The checks ran **unconfined**, without a sandbox.",
    }[verdict.sandboxed]
    span = f"{code(verdict.commit[:12])} against {code(verdict.base[:12])}"
    return f"Judged {span}. Files changed: {verdict.files}; lines: {verdict.lines}. {where}"
