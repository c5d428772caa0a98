"""Any runner that writes JUnit XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from miyabi_ecosystems.results.cases import MESSAGE_KEPT, Case
from miyabi_ecosystems.results.files import read_folder, relative
from miyabi_ecosystems.results.output import NOT_LOADED

_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_each(folder: Path, root: Path) -> Iterator[list[tuple[str, Case]]]:
    for _, content in read_folder(folder, "*.xml"):
        try:
            yield list(_cases(ElementTree.fromstring(_CONTROL.sub(b"", content or b"")), f"{root}/", ()))
        except (ElementTree.ParseError, ValueError, LookupError, RecursionError):
            continue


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
                file=relative(child.get("file"), Path(root)),
                runner="junit",
                message=(faults[0].get("message") or faults[0].text or "")[:MESSAGE_KEPT] if faults else None,
            ),
        )
