"""Turn TODO comments and a Node-RED export's findings into issues that wait for triage, not yet approved."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from miyabi_agents.intake.filing import Draft, Filed, file_issues, read_register
from miyabi_agents.project import Project
from miyabi_contract import Code, MiyabiError, Model, decoded, markdown, one_line, secrets
from miyabi_discover import Finding, Todo, find_todos, is_versioned, redact
from miyabi_github.limits import clip
from miyabi_process import Git

DEFAULT_LIMIT = 20
_PENDING = "state:pending"
_CONTEXT_LINES = 4
# Further lines, searched and not shown, so that a key which starts above the context is still recognised.
_MARGIN_LINES = 100
_TITLE_WIDTH = 100
_LINE_WIDTH = 200
_PRIORITIES = {"critical": "P1-High", "attention": "P2-Medium", "note": "P3-Low"}


class Intake(Model):
    """Every item was `created`, is `existing`, is `remaining` past the limit, or was `withheld`.

    An item is withheld when it is about a secret and the repository is public.
    """

    created: tuple[Filed, ...]
    existing: int
    remaining: int
    withheld: int


def file_todos(
    project: Project, path: Path | None = None, limit: int | None = DEFAULT_LIMIT, *, notes: bool = False
) -> Intake:
    """File the comments under `path` that have no issue yet, the most urgent first."""
    git, root = Git(project.root, project.env, project.cancel), project.root.resolve()
    target = (root / (path or "")).resolve()
    if target != root and not (target.is_relative_to(root) and target.exists() and is_versioned(git, target)):
        message = f"{target} is not among the repository's files, so its comments cannot become issues"
        raise MiyabiError(Code.INVALID_FLAG_VALUE, message, param="--path")
    # Always the whole repository: only then can a comment that moved be told from a new one like it.
    todos, sources = find_todos(git, notes=notes).todos, _Sources(project)
    known = read_register(project, "todos")
    keys = _assign([_traits(todo, sources) for todo in todos], [*known.issues, *known.intended])
    items = [pair for pair in zip(keys, todos, strict=True) if (root / pair[1].file).is_relative_to(target)]
    new = sorted((pair for pair in items if pair[0] not in known.issues), key=lambda pair: pair[1].priority)
    public = not project.forge.repository().private
    drafts = [
        _todo_draft(key, todo, sources)
        for key, todo in new
        if not (public and sources.hide(todo.description) != todo.description)
    ]
    return _file(
        project, "todos", drafts, limit, existing=len(items) - len(new), withheld=len(new) - len(drafts)
    )


def file_findings(
    project: Project, export: Path, findings: Sequence[Finding], limit: int | None = DEFAULT_LIMIT
) -> Intake:
    """File those of an export's findings that have no issue yet, in the order given."""
    known, sources = read_register(project, "flows"), _Sources(project)
    # Node ids survive an export under another name, in another order or another shape.
    keyed = {f"{found.kind}.{_digest(found.node_id, found.subject, size=16)}": found for found in findings}
    new = {key: found for key, found in keyed.items() if key not in known.issues}
    public = not project.forge.repository().private
    drafts = [
        _finding_draft(key, found, export, sources)
        for key, found in new.items()
        if not (public and found.is_about_a_secret)
    ]
    return _file(
        project, "flows", drafts, limit, existing=len(keyed) - len(new), withheld=len(new) - len(drafts)
    )


def _file(
    project: Project, ledger: str, drafts: list[Draft], limit: int | None, *, existing: int, withheld: int
) -> Intake:
    filing = file_issues(project, ledger, drafts, limit)
    existing += len(filing.existing)
    return Intake(created=filing.created, existing=existing, remaining=filing.remaining, withheld=withheld)


class _Sources:
    """The files that issues quote and link to, each read once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.lines = cache(self._read_checkout)
        self._published = cache(self._read_published)
        self._tip = cache(self._find_tip)

    def hide(self, text: str) -> str:
        return redact(secrets.redact(text, self._project.env))

    def name(self, path: Path) -> str | None:
        root, full = self._project.root.resolve(), path.resolve()
        return full.relative_to(root).as_posix() if full.is_relative_to(root) else None

    def context(self, name: str, line: int) -> str:
        lines = self.lines(name)
        first, last = max(0, line - 1 - _CONTEXT_LINES), line + _CONTEXT_LINES
        around = "\n".join(lines[max(0, first - _MARGIN_LINES) : last + _MARGIN_LINES])
        found = secrets.find_secrets(around, self._project.env)
        parts = {part for secret in found for part in secret.value.split("\n") if len(part.strip()) > 3}
        text = "\n".join(lines[first:last])
        for part in sorted(parts, key=len, reverse=True):
            text = text.replace(part.strip(), "[hidden]")
        return "\n".join(clip(row, _LINE_WIDTH) for row in self.hide(text).split("\n"))

    def link(self, name: str, line: int | None) -> str:
        """To the same text on the default branch, which unlike the checkout is sure to be on the forge."""
        shown = markdown.code(f"{name}:{line}" if line else name)
        published = self._published(name)
        wanted = self.lines(name)[line - 1].strip() if line else None
        rows = [row for row, text in enumerate(published, 1) if text.strip() == wanted]
        if not (rows if line else published):
            return f"{shown} (not on the default branch when this was filed, so there is no permalink)"
        row = min(rows, key=lambda candidate: abs(candidate - line)) if line else None
        shown, forge = markdown.code(f"{name}:{row}" if row else name), self._project.forge
        if forge.kind == "local":
            return f"{shown} at commit {self._tip()}"
        route = "src/commit" if forge.kind == "gitea" else "blob"
        # Rendered Markdown has no line anchors.
        query = "?plain=1" if row and forge.kind == "github" and name.endswith((".md", ".markdown")) else ""
        url = f"{forge.repository().url}/{route}/{self._tip()}/{quote(name, errors='surrogateescape')}{query}"
        # As a named link: GitHub would unfold a bare one into the line itself, secrets and all.
        return f"[{shown}]({url}#L{row})" if row else f"[{shown}]({url})"

    def _read_checkout(self, name: str) -> list[str]:
        return _lines((self._project.root / name).read_bytes())

    def _read_published(self, name: str) -> list[str]:
        blob = self._tip() and self._project.mirror.git.attempt("cat-file", "blob", f"{self._tip()}:{name}")
        return _lines(blob.stdout) if blob and blob.ok else []

    def _find_tip(self) -> str | None:
        return self._project.mirror.head(f"refs/heads/{self._project.forge.repository().default_branch}")


def _traits(todo: Todo, sources: _Sources) -> tuple[str, str, str]:
    """Digests of a comment's words, of the lines around it, and of its file's name."""
    near = sources.lines(todo.file)[max(0, todo.line - 2) : todo.line + 1]
    words = " ".join(sources.hide(todo.headline).split())
    # The last two are too short to be of use in guessing a secret, and only ever break ties.
    return (
        _digest(todo.type, words, size=16),
        _digest(*map(str.strip, near), size=4),
        _digest(todo.file, size=4),
    )


def _assign(traits: Sequence[tuple[str, str, str]], filed: Iterable[str]) -> list[str]:
    """A key for each comment: that of a filed one with the same words, the likeliest first, or a new one."""
    taken, keys = set(filed), dict[int, str]()
    likenesses: tuple[Callable[[Sequence[str]], Sequence[str]], ...] = (
        lambda parts: parts[:3],
        lambda parts: (parts[0], parts[1]),
        lambda parts: (parts[0], parts[2]),
        lambda parts: parts[:1],
    )
    for likeness in likenesses:
        free = defaultdict(list)
        for key in sorted(taken - set(keys.values()), reverse=True):
            free[tuple(likeness(key.split(".")))].append(key)
        for index, own in enumerate(traits):
            if index not in keys and (alike := free[tuple(likeness(own))]):
                keys[index] = alike.pop()
    for index, own in enumerate(traits):
        number = 1
        while index not in keys:
            if (key := ".".join((*own, str(number)))) not in taken:
                keys[index] = key
                taken.add(key)
            number += 1
    return [keys[index] for index in range(len(traits))]


def _todo_draft(key: str, todo: Todo, sources: _Sources) -> Draft:
    text = sources.hide(todo.description)
    title = f"{todo.type}: {text}" if text else f"{todo.type} in {todo.file}"
    owner = f" for {markdown.code(sources.hide(todo.owner))}" if todo.owner else ""
    paragraphs = (
        markdown.prose(clip(text, 4000)),
        f"From a {todo.type} comment{owner} in {sources.link(todo.file, todo.line)}:",
        markdown.fenced(sources.context(todo.file, todo.line)),
        "Remove the comment when this is done.",
    )
    return Draft(key, _title(title), "\n\n".join(filter(None, paragraphs)), (_PENDING,))


def _finding_draft(key: str, finding: Finding, export: Path, sources: _Sources) -> Draft:
    """The node's JSON is not quoted: it may hold a credential that nothing recognised."""
    message = sources.hide(finding.message)
    if (name := sources.name(export)) and export.is_file():
        pattern = re.compile(rf'"id"\s*:\s*{re.escape(json.dumps(finding.node_id.rpartition("/")[2]))}')
        rows = (row for row, text in enumerate(sources.lines(name), 1) if pattern.search(text))
        place = sources.link(name, next(rows, None))
    else:
        place = f"{markdown.code(export.name)} (not in this repository, so there is no permalink)"
    paragraphs = (
        f"{markdown.inline(clip(message, 4000))}.",
        f"Node {markdown.code(clip(finding.node_id, _LINE_WIDTH))} of the Node-RED export {place}.",
        f"**What to do:** {markdown.inline(finding.suggestion)}",
        f"Finding `{finding.kind}`, severity {finding.severity}.",
    )
    title = _title(f"Node-RED node {finding.node_id}: {message}")
    return Draft(key, title, "\n\n".join(paragraphs), (_PENDING, f"priority:{_PRIORITIES[finding.severity]}"))


def _title(text: str) -> str:
    return markdown.plain(clip(one_line(text), _TITLE_WIDTH))


def _lines(data: bytes) -> list[str]:
    return re.split(r"\r\n|\r|\n", decoded(data))


def _digest(*parts: str, size: int) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:size]
