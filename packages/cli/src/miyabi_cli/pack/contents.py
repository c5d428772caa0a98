"""Which files make up the pack, and how those on disk differ from them."""

import json
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from miyabi_cli.pack import files, keys, texts
from miyabi_cli.pack.blocks import with_block
from miyabi_cli.pack.files import Change, Edit
from miyabi_cli.pack.hooks import HOOKS, with_hooks, with_safe_exit
from miyabi_cli.pack.servers import CLIENTS, Launcher, with_entry
from miyabi_cli.version import VERSION
from miyabi_contract import Code, MiyabiError, decoded

MANIFEST_PATH = ".miyabi/pack.json"
SKILL_PATH = ".claude/skills/miyabi/SKILL.md"
FORMAT = 1


class Manifest(NamedTuple):
    """Which Miyabi last changed the pack, and for which clients."""

    version: str
    clients: tuple[str, ...]


def read_manifest(root: Path) -> Manifest | None:
    """None if it is missing or damaged: the file is ours, and is then written afresh."""
    try:
        raw = keys.parse_json(decoded(files.read(root / MANIFEST_PATH, MANIFEST_PATH) or b"", strict=True))
        if raw["format"] > FORMAT:
            raise _newer(str(raw["version"]))
        return Manifest(str(raw["version"]), tuple(map(str, raw["clients"])))
    except (ValueError, KeyError, TypeError):
        return None


def plan_pack(
    root: Path, clients: Collection[str] = (), launcher: Launcher | None = None, *, hooks: bool = False
) -> list[Change]:
    """What would bring the pack up to date, for `clients` and those that it was written for before."""
    manifest = read_manifest(root)
    wanted = {"claude", *clients, *(manifest.clients if manifest else ())}
    edits = dict(_edits(root, [name for name in CLIENTS if name in wanted], launcher))
    for name in (name for name in HOOKS if name in wanted):
        # Gemini CLI keeps its servers and its hooks in one file.
        path = HOOKS[name].config
        if hooks or f"prove --hook {name}".encode() in (files.read(root / path, path) or b""):
            edits[path] = partial(_hooked, name, launcher, edits.get(path), add=hooks)
    changes = files.plan(root, edits.items())
    if (
        manifest
        and set(manifest.clients) == wanted
        and all(change.action == "unchanged" for change in changes)
    ):
        # An upgrade that changes nothing in the pack is no reason for a commit.
        return [*changes, *files.plan(root, [(MANIFEST_PATH, lambda text: text or "")])]
    if manifest and _release(manifest.version) > _release(VERSION):
        raise _newer(manifest.version)
    stamp = json.dumps({"format": FORMAT, "version": VERSION, "clients": sorted(wanted)}, indent=2) + "\n"
    return [*changes, *files.plan(root, [(MANIFEST_PATH, lambda text: stamp)])]


def drift(root: Path, clients: Collection[str] = ()) -> list[Change]:
    return [change for change in plan_pack(root, clients) if change.action != "unchanged"]


def newer_version(root: Path) -> str | None:
    """The version that wrote the pack, if it is later than this one."""
    try:
        manifest = read_manifest(root)
    except MiyabiError as error:
        return error.details.get("version")
    return manifest.version if manifest and _release(manifest.version) > _release(VERSION) else None


def _edits(root: Path, clients: list[str], launcher: Launcher | None) -> Iterator[tuple[str, Edit]]:
    yield texts.GUIDE_PATH, lambda text: texts.guide()
    instructions = ["AGENTS.md", *(CLIENTS[name].instructions for name in clients)]
    if "codex" in clients and (root / "AGENTS.override.md").exists():
        instructions.append("AGENTS.override.md")  # Codex then reads this one instead.
    for path in dict.fromkeys(instructions):
        # Claude Code reads AGENTS.md only while there is no CLAUDE.md, so a new one has to import it.
        yield path, partial(_marked, "@AGENTS.md\n" if path == "CLAUDE.md" else "", texts.POINTER)
    yield SKILL_PATH, partial(_marked, texts.SKILL_HEADER, texts.SKILL)
    for name in clients:
        yield CLIENTS[name].config, partial(with_entry, CLIENTS[name], launcher)


def _hooked(agent: str, launcher: Launcher | None, first: Edit | None, text: str | None, *, add: bool) -> str:
    text = with_safe_exit(agent, (first(text) if first else text) or "")
    return with_hooks(agent, launcher, text) if add else text


def _marked(opening: str, body: str, text: str | None) -> str:
    return with_block(text or opening, body)


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:3]]


def _newer(version: str) -> MiyabiError:
    message = f"Miyabi {version} wrote this agent pack, and this is {VERSION}"
    return MiyabiError(Code.UNSUPPORTED_FORMAT, message, details={"version": version})
