"""What one run of a check showed, read from its JUnit XML or from its runner's closing words."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from miyabi_contract import Model
from miyabi_gate.verdict import Outcome, Result

Status = Literal["passed", "failed", "skipped"]

NOT_LOADED = re.compile(
    r"ImportError|ModuleNotFoundError|module '[\w.]+' has no attribute|SyntaxError|Cannot find (module|package)"
    r"|ERR_MODULE_NOT_FOUND|does not provide an export|is not a (function|constructor)|Failed to (load|resolve)"
    r"|\[build failed\]|could not compile|> does not have the attribute"
)
_MAX_REPORT = 100_000_000
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_FAILED = re.compile(
    r"^(?:FAIL|ERROR): \w+ \(([\w.]+)\)|^\s*--- FAIL: (\S+)|^test (\S+) \.\.\. FAILED", re.M
)  # unittest, go, cargo
_RAN = re.compile(
    r"^Ran (\d+) tests? in |^test result: \w+\. (\d+) passed; (\d+) failed|^Tests: .*?(\d+) total"
    r"|^ +(\d+) (?:passing|failing)\b|^# tests (\d+)$",
    re.M,
)  # unittest, cargo, jest, mocha, tape
_NOT_RUN = re.compile(
    r"^(?:OK|FAILED) \(.*?skipped=(\d+)|^Tests: .*?(\d+) skipped",
    re.M,
)
_EXPECTED_TO_FAIL = re.compile(r"^(?:OK|FAILED) \(.*?expected failures=(\d+)", re.M)

# `file:3` (flake8, mypy, ruff, clippy), `file(3,1)` (tsc), and eslint's `3:1  error` under a file's name.
_COMPLAINT = re.compile(r"\.[A-Za-z]\w*(:\d+|\(\d+,\d+\))|^ +\d+:\d+ +(error|warning) ")
_CRASH = re.compile(r"^Traceback \(most recent|^ +at .*:\d+:\d+\)?$", re.M)


class Case(Model):
    """`name` is the test's own, less file, class and parameters. `whole_file` stands for a file as one case."""

    name: str
    status: Status
    not_loaded: bool = False
    whole_file: bool = False


class Run(Model):
    """`cases` is None without JUnit XML; `ran` and `named` then hold what the output tells, if anything."""

    outcome: Outcome
    code: int
    seconds: float
    output: str
    cases: dict[str, Case] | None = None
    ran: int | None = None
    named: frozenset[str] = frozenset()
    not_loaded: bool = False
    stopped_early: bool = False
    complaints: dict[int, int] | None = None

    @property
    def ok(self) -> bool:
        return self.outcome == "passed" and not self.having("failed")

    @property
    def failed(self) -> set[str]:
        return self.having("failed") or set(self.named)

    def having(self, status: Status) -> set[str]:
        return {key for key, case in (self.cases or {}).items() if case.status == status}

    def name_of(self, key: str) -> str:
        return self.cases[key].name if self.cases and key in self.cases else re.split(r"\.|::", key)[-1]

    def executed(self) -> Counter[str]:
        """How many cases of each test ran, wherever it lives and whatever its parameters are called."""
        cases = (self.cases or {}).values()
        ran = (
            case for case in cases if case.status != "skipped" and not (case.whole_file and case.not_loaded)
        )
        return Counter(case.name for case in ran)

    def result(self) -> Result:
        outcome: Outcome = "failed" if self.outcome == "passed" and not self.ok else self.outcome
        result = Result(outcome=outcome, seconds=round(self.seconds, 2))
        if self.cases is not None:
            counts = Counter(case.status for case in self.cases.values())
            return result.but(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])
        if self.ran is not None and (self.ok or self.named):
            return result.but(passed=max(0, self.ran - len(self.named)), failed=len(self.named))
        return result


def count_run(output: str) -> int | None:
    def total(pattern: re.Pattern[str]) -> int:
        return sum(int(n) for match in pattern.finditer(output) for n in match.groups() if n)

    return total(_RAN) - total(_NOT_RUN) - total(_EXPECTED_TO_FAIL) if _RAN.search(output) else None


def named_failures(output: str) -> frozenset[str]:
    return frozenset(match[match.lastindex or 0] for match in _FAILED.finditer(output))


def count_complaints(output: str) -> Counter[int]:
    """A static check's remarks, by checksum. Numbers are left out, since an edit shifts the lines below it."""
    lines = () if _CRASH.search(output) else filter(_COMPLAINT.search, output.splitlines())
    return Counter(zlib.crc32(re.sub(r"[\d\s]", "", line).encode(errors="replace")) for line in lines)


def read_reports(folder: Path, root: Path) -> dict[str, Case] | None:
    """The cases of every report in `folder`, which untrusted code wrote; None if there is no sound one."""
    cases: dict[str, Case] | None = None
    seen: Counter[str] = Counter()
    for path in sorted(folder.glob("*.xml")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT:
            continue
        try:
            found = list(_cases(ElementTree.fromstring(_CONTROL.sub(b"", path.read_bytes())), f"{root}/", ()))
        except (ElementTree.ParseError, OSError, ValueError, LookupError, RecursionError):
            continue
        cases = cases or {}
        for key, case in found:
            seen[key] += 1
            cases[key if seen[key] == 1 else f"{key} ({seen[key]})"] = case
    return cases


def _cases(element: ElementTree.Element, root: str, suites: tuple[str, ...]) -> Iterator[tuple[str, Case]]:
    for child in element:
        if child.tag != "testcase":
            yield from _cases(child, root, (*suites, child.get("name", "")))
            continue
        name, owner = child.get("name", ""), child.get("classname", "")
        faults = [*child.findall("failure"), *child.findall("error")]
        said = " ".join(f"{fault.get('message')} {(fault.text or '')[-300:]}" for fault in faults)
        skipped = child.find("skipped") is not None
        # How node, pytest and vitest report a file that gave them no tests.
        whole_file = name.startswith(root) or name == owner or "collection failure" in said
        name = name.replace(root, "")
        # Node calls every class "test", and nests suites instead.
        key = " > ".join((*suites, name)) if owner == "test" else f"{owner}::{name}".removeprefix("::")
        yield (
            key,
            Case(
                name=re.sub(r"(?s)^(\w+)\[.*\]$", r"\1", name).rpartition(" > ")[2],
                status="skipped" if skipped else "failed" if faults else "passed",
                not_loaded=bool(faults) and (whole_file or bool(NOT_LOADED.search(said))),
                whole_file=whole_file,
            ),
        )
