"""SARIF 2.1.0, which code scanning services and editors read."""

from typing import Any
from urllib.parse import quote

from miyabi_contract import to_json
from miyabi_gate.reports.text import ROW_TITLES
from miyabi_gate.verdict import Finding, Verdict

_LEVELS = {"blocker": "error", "major": "error", "minor": "warning", "note": "note"}


def sarif(verdict: Verdict) -> str:
    kinds = {finding.kind: finding.row for finding in verdict.findings}
    rules = [
        {"id": kind, "shortDescription": {"text": f"{ROW_TITLES[row]}: {kind}"}}
        for kind, row in kinds.items()
    ]
    run = {
        "tool": {"driver": {"name": "Miyabi", "rules": rules}},
        "results": [_result(finding) for finding in verdict.findings],
        "properties": verdict.model_dump(
            mode="json", include={"passed", "proof", "score", "claim", "base", "commit"}
        ),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return to_json({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding) -> dict[str, Any]:
    # In a message, brackets make a link and braces a placeholder.
    text = finding.message.translate(
        {ord(mark): f"\\{mark}" for mark in "[]"} | {ord(m): m * 2 for m in "{}"}
    )
    result: dict[str, Any] = {
        "ruleId": finding.kind,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
    }
    if finding.path:
        place = {"artifactLocation": {"uri": quote(finding.path)}, "region": {"startLine": finding.line or 1}}
        result["locations"] = [{"physicalLocation": place}]
    return result
