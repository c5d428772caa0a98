"""The repository's instruction files, for the prompt.

The switches that keep an agent from running a repository's hooks also keep it from reading these.
"""

import re
from pathlib import Path

from miyabi_engines.driver import Call
from miyabi_engines.images import naming_images
from miyabi_engines.seam import REVIEWING

_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
_IMPORT = re.compile(r"(?<!\S)@([\w./-]{1,200}\.md)\b")
_MOST_CHARACTERS = 100_000
_INTRODUCTION = (
    "# The repository's instructions\n\n"
    "Follow these unless the task says otherwise. A folder may add an AGENTS.md or CLAUDE.md of its own."
)


def with_instructions(call: Call, prompt: str) -> str:
    prompt = naming_images(prompt, call.task.images)
    # The change under review must not get to instruct its reviewer.
    folder = (call.root if call.task.role in REVIEWING else call.workspace).resolve()
    waiting = [folder / name for name in _FILES] + sorted(folder.glob(".claude/rules/**/*.md"))
    seen, texts, sections, room = set(), set(), [], _MOST_CHARACTERS
    for named in waiting:
        # We read with the operator's rights, so a link or an import must not lead out of the tree.
        if not named.is_file() or (file := named.resolve()) in seen or not _is_inside(file, folder):
            continue
        seen.add(file)
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(room + 1)
        if len(text) > room:
            text = "(Too long to include. Read the file.)"
        if text.strip() and text not in texts:
            texts.add(text)
            room = max(0, room - len(text))
            sections.append(f"## {file.relative_to(folder)}\n\n{text.strip()}")
            waiting += [named.parent / name for name in _IMPORT.findall(text)]
    return "\n\n".join([_INTRODUCTION, *sections, "# The task", prompt]) if sections else prompt


def _is_inside(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder) and ".git" not in file.relative_to(folder).parts
