"""Write a verdict to files, each in the form that its ending names."""

from collections.abc import Sequence
from pathlib import Path

from miyabi_contract import Code, MiyabiError
from miyabi_gate.context import Gate
from miyabi_gate.reports.markdown import evidence
from miyabi_gate.reports.sarif import sarif
from miyabi_gate.verdict import Verdict

_ENDINGS = (".md", ".html", ".sarif")


def check_report_paths(paths: Sequence[Path]) -> None:
    """Before minutes are spent on a verdict that could not be written."""
    for path in paths:
        if path.suffix.lower() not in _ENDINGS or path.is_dir():
            raise MiyabiError(
                Code.INVALID_FLAG_VALUE,
                f"{path.name} is not a report's name",
                suggestion=f"Name a file that ends in {', '.join(_ENDINGS[:-1])} or {_ENDINGS[-1]}.",
                param="--report",
            )


def write_reports(gate: Gate, verdict: Verdict, paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix.lower() == ".html":
            from miyabi_gate.reports.page import page  # Templates and lexers are slow to import.

            text = page(gate, verdict)
        else:
            text = sarif(verdict) if path.suffix.lower() == ".sarif" else evidence(verdict)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n", encoding="utf-8", errors="replace")
