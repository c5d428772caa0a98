"""Any runner that writes JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from miyabi_gate.runners.cases import Case
from miyabi_gate.runners.output import NOT_LOADED

_MAX_REPORT = 100_000_000
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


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
