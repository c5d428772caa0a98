"""A commit's workflow files, as far as they say when a workflow runs. GitHub and Gitea share the format."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from miyabi_process import Git

FOLDERS = (".github/workflows/", ".gitea/workflows/")
OUR_WORKFLOW = ".github/workflows/miyabi.yml"
# A workflow that is called from another file may do it there.
_GETS_THE_CODE = re.compile(r"checkout|git (clone|fetch)|/workflows/\S+\.ya?ml")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
_Filters = dict[str, list[str]]


class Workflow(BaseModel):
    path: str
    name: str = ""
    on: dict[str, Any]
    jobs: dict[str, dict[str, Any]]

    @field_validator("on", mode="before")
    @classmethod
    def _by_event(cls, on: Any) -> Any:
        return on if isinstance(on, dict) else dict.fromkeys(map(str, _listed(on)))

    @property
    def is_ci(self) -> bool:
        """Whether it runs on a change's code, unlike one that labels or greets."""
        return bool({"push", "pull_request"} & set(self.on) and _GETS_THE_CODE.search(str(self.jobs)))

    def runs_on_pull_request(self, base: str, changed: Sequence[str]) -> bool:
        """Whether each commit of such a pull request starts it."""
        filters = self._filters("pull_request")
        return (
            filters is not None
            and ("types" not in filters or {"opened", "synchronize"} <= set(filters["types"]))
            and _passes(filters, "branches", [base])
            and _passes(filters, "paths", changed)
        )

    def runs_on_push(self, branch: str, changed: Sequence[str]) -> bool:
        filters = self._filters("push")
        if filters is None or {key.partition("-")[0] for key in filters} - {"paths"} == {"tags"}:
            return False
        return _passes(filters, "branches", [branch]) and _passes(filters, "paths", changed)

    def _filters(self, event: str) -> _Filters | None:
        if event not in self.on:
            return None
        given = self.on[event] if isinstance(self.on[event], dict) else {}
        return {key: [str(one) for one in _listed(value)] for key, value in given.items()}


def read_workflows(git: Git, commit: str) -> Iterator[Workflow]:
    """A file that is not a valid workflow starts no job, and is left out."""
    import yaml

    listed = git.paths("ls-tree", "-z", "--name-only", commit, "--", *FOLDERS)
    paths = [path for path in listed if path.endswith((".yml", ".yaml")) and path.isprintable()]
    for path, content in zip(paths, git.objects([f"{commit}:{path}" for path in paths]), strict=True):
        try:
            # This loader makes only strings, and so does not read the key `on` as true.
            document = yaml.load(content or b"", yaml.BaseLoader)
            if isinstance(document, dict):
                yield Workflow.model_validate(document | {"path": path})
        except (yaml.YAMLError, ValidationError):
            continue


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _passes(filters: _Filters, key: str, names: Sequence[str]) -> bool:
    if key in filters:
        return any(_is_matched(name, filters[key]) for name in names)
    ignored = filters.get(f"{key}-ignore")
    return ignored is None or not all(_is_matched(name, ignored) for name in names)


def _is_matched(name: str, patterns: Sequence[str]) -> bool:
    """The last pattern that fits decides, and one that starts with `!` says no."""
    last = next((one for one in reversed(patterns) if _fits(name, one.removeprefix("!"))), None)
    return last is not None and not last.startswith("!")


def _fits(name: str, pattern: str) -> bool:
    """These are not globs: `?` and `+` repeat what precedes them."""
    parts = re.findall(r"\*\*/|\*\*|\[[\w-]+]|\\?.", pattern)
    expression = "".join(
        _WILDCARDS.get(part) or (part if re.fullmatch(r"\[.+]", part) else re.escape(part[-1]))
        for part in parts
    )
    try:
        return re.fullmatch(expression, name) is not None
    except re.error:
        return False
