"""Read any of Node-RED's three export shapes into one flat list of entries."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from miyabi_contract import Code, MiyabiError
from miyabi_discover.flows.findings import about_entry
from miyabi_discover.flows.model import Finding

MAX_BYTES = 32 * 2**20
MAX_ENTRIES = 200_000
MAX_JSON_DEPTH = 100
NOT_A_NODE, NO_TYPE = "(not a node)", "(no type)"
Entry = dict[str, Any]

_EXPORT_AGAIN = "In the editor, choose Export, all flows, JSON; or pass flows.json from the user directory."


@dataclass
class Export:
    """Every entry has a string `id` and `type`. `by_id` holds those that Node-RED would keep."""

    entries: list[Entry] = field(default_factory=list)
    by_id: dict[str, Entry] = field(default_factory=dict)
    credentials: Entry = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def load(path: Path) -> Export:
    document = _parse(path)
    raw = _flatten(document, path)
    if len(raw) > MAX_ENTRIES:
        raise too_large(f"{path.name} has more than {MAX_ENTRIES:,} nodes")
    if raw and not any(isinstance(item, dict) and {"id", "type"} <= item.keys() for item in raw):
        raise _invalid(
            f"{path.name} is a JSON list, but nothing in it has the id and type of a Node-RED node"
        )
    export = Export(credentials=table(table(document).get("credentials")))
    for position, item in enumerate(raw, 1):
        entry = item if isinstance(item, dict) else {"type": NOT_A_NODE}
        lacking = [key for key in ("id", "type") if not (entry.get(key) and isinstance(entry[key], str))]
        if lacking:
            stand_ins = {"id": f"(entry {position})", "type": NO_TYPE}
            entry = entry | {key: stand_ins[key] for key in lacking}
            fault = f"has no {' or '.join(lacking)}" if isinstance(item, dict) else "is not an object"
            export.findings.append(about_entry("malformed_node", entry["id"], f"Entry {position} {fault}"))
        if entry["id"] in export.by_id:
            message = "Several nodes have this id, and Node-RED keeps only the last"
            export.findings.append(about_entry("duplicate_id", entry["id"], message))
        export.entries.append(entry)
        export.by_id[entry["id"]] = entry
    return export


def too_large(message: str) -> MiyabiError:
    return MiyabiError(
        Code.INPUT_TOO_LARGE, message, suggestion="Export fewer tabs at a time.", param="--flows"
    )


def table(value: Any) -> Entry:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    """Editors have saved the same field as a string and as a number."""
    return value if isinstance(value, str) else str(value) if type(value) in (int, float) else ""


def ids(value: Any) -> list[str]:
    """A list of references, which old exports write as a bare string when there is one."""
    return [
        item for item in (value if isinstance(value, list) else [value]) if item and isinstance(item, str)
    ]


def _invalid(message: str, suggestion: str = _EXPORT_AGAIN) -> MiyabiError:
    return MiyabiError(Code.INVALID_FILE, message, suggestion=suggestion, param="--flows")


def _parse(path: Path) -> Any:
    if not path.exists():
        raise MiyabiError(Code.FILE_NOT_FOUND, f"{path} does not exist", param="--flows")
    if path.is_dir():
        raise _invalid(f"{path} is a folder, not an export")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise too_large(f"{path.name} is larger than {MAX_BYTES // 2**20} MiB")
    too_deep = too_large(f"{path.name} nests more than {MAX_JSON_DEPTH} levels deep")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise _invalid(f"{path.name} {_syntax_fault(error)}") from None
    except UnicodeDecodeError as error:
        raise _invalid(f"{path.name} is not UTF-8 text (byte {error.start})", "Save it as UTF-8.") from None
    except ValueError:
        raise _invalid(f"{path.name} holds a number too long to read") from None
    except RecursionError:
        raise too_deep from None
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        inner = (value.values() if type(value) is dict else value for value in level)
        level = [item for values in inner for item in values if type(item) in (dict, list)]
    if level:
        raise too_deep
    return document


def _syntax_fault(error: json.JSONDecodeError) -> str:
    """Only positions are given: the text itself could be a secret."""
    text, place = error.doc.strip(), f"line {error.lineno}, column {error.colno}"
    if not text:
        return "is empty"
    if text[0] not in "[{":
        cause = "was it saved from a web page?" if text[0] == "<" else "it must begin with [ or {"
        return f"is not JSON: {cause}"
    at_end = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
    if at_end or (text[-1] not in "]}" and error.msg != "Extra data"):
        return f"is truncated: the JSON breaks off at {place}"
    return f"is not valid JSON: {error.msg.removesuffix(' at')} at {place}"


def _flatten(document: Any, path: Path) -> list[Any]:
    if isinstance(document, list):
        return document
    shape = table(document)
    if isinstance(shape.get("flows"), list):
        return items(shape["flows"])
    if any(isinstance(shape.get(key), list) for key in ("nodes", "configs", "subflows")) and (
        "id" in shape or "label" in shape
    ):
        return _unnest(shape, "tab")
    if "$" in shape or path.stem.endswith("_cred"):
        raise _invalid(
            f"{path.name} is Node-RED's credentials file, not its flows",
            "Pass the flows.json beside it. The credentials are not needed.",
        )
    raise _invalid(f"{path.name} is JSON, but not a Node-RED export: it has no list of nodes or flows")


def _unnest(holder: Entry, kind: str) -> list[Any]:
    """One flow of the admin API, or a subflow in it. The holder is a node too, unless it is `global`."""
    own = {key: value for key, value in holder.items() if key not in ("nodes", "configs", "subflows")}
    own = {"id": f"({kind})", **own, "type": kind}
    members = [*items(holder.get("nodes")), *items(holder.get("configs"))]
    subflows = [
        entry
        for subflow in items(holder.get("subflows"))
        for entry in (_unnest(subflow, "subflow") if isinstance(subflow, dict) else [subflow])
    ]
    if own["id"] == "global":
        return [*members, *subflows]
    return [
        own,
        *(item | {"z": own["id"]} if isinstance(item, dict) else item for item in members),
        *subflows,
    ]
