"""Sort the steps of package.json's scripts into tests, lint and type checks."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from miyabi_ecosystems.node.tools import MANIFEST, Manager
from miyabi_ecosystems.shell.commands import steps
from miyabi_ecosystems.suites.folder import Folder, at

Kind = Literal["test", "build", "lint", "types"]
TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "types:check", "types", "tsc")
_KINDS: dict[Kind, str] = {
    "types": r"(?:(?:vue-)?tsc|tsgo) .*--noEmit(?![\w]| false).*|tsd|tstyche|svelte-check|flow|astro check|dtslint",
    "lint": r"eslint|xo|(?:semi|ts-)?standard|prettier|biome|oxlint|oxfmt|[jt]s[hl]int|stylelint|dprint|knip"
    r"|markdownlint(?:-cli2)?|cspell|publint|attw|lockfile-lint|(?:next|deno|ng|vue-cli-service) lint",
    "build": r"(?:vue-)?tsc|tsup|tsdown|tshy|rollup|unbuild|webpack|esbuild|babel|(?:vite|next) build|svelte-kit sync",
}
_PREFIX = re.compile(
    r"(?:(?:\w+=\S*|cross-env|npx|bunx|(?:pnpm|yarn) exec|pnpm|yarn) +)*(?:\S*node_modules/.bin/)?"
)
_CALL = re.compile(
    r"(?:npm|pnpm|yarn|bun(?= run)|node(?= --run))(?: (?:run(?:-script)?|--run|-s|--silent))* (\S+)(?: -s| --silent)?"
)
_RUN_ALL = re.compile(r"(?:run-[sp]|npm-run-all2?) (.*)")
_RUN_ALL_FLAGS = re.compile(
    r"-[spcln]+|--(?:serial|sequential|parallel|silent|print-\w+|continue-on-error|aggregate-output)"
)
# Steps that share a shell's state cannot be taken apart.
_STATEFUL = ("cd ", "export ", "set ", "source ", ". ")
CALLS_MEMBERS = re.compile(
    r"\b(?:turbo|lerna|nx|wsrun|workspaces?)\b|\b(?:pnpm|bun)\b[^&]* (?:-r|--recursive|--filter|-F)\b"
    r"|\bnpm\b[^&]* -ws?\b"
)
BROWSER = re.compile(r"\b(?:playwright test|cypress (?:run|open))\b")
_READS_BUILD = re.compile(r"\b(?:publint|attw)\b")


@dataclass(frozen=True)
class Step:
    """`leaves` are the commands that it comes down to. A `bare` step runs outside any script."""

    kind: Kind
    command: str
    leaves: tuple[str, ...]
    bare: bool = False


@dataclass(frozen=True)
class Scripts:
    """`asked` are the scripts that a workspace's root calls here, by the kind of check."""

    folder: Folder
    manager: Manager
    asked: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def texts(self) -> dict[str, str]:
        listed = at(self.folder.table(MANIFEST), "scripts").items()
        texts = {name: text.strip() for name, text in listed if isinstance(text, str)}
        return {name: text for name, text in texts.items() if text and "no test specified" not in text}

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.texts), None)

    def call(self, name: str) -> str:
        is_plain = (self.manager.name, name) == ("npm", "test")
        return "npm test" if is_plain else f"{self.manager.name} run {shlex.quote(name)}"

    def is_unfit(self, name: str) -> bool:
        """Whether the script, as it is written, watches, rewrites files or needs a browser."""
        leaves = [leaf for step in self.steps(name) for leaf in step.leaves] if name in self.texts else []
        return any(_harmless(leaf) != leaf or BROWSER.search(leaf) for leaf in leaves)

    def checks(self) -> dict[str, list[Step]]:
        """The steps of `test`, `lint` and `types`, none of which watches or rewrites files."""
        named = {"lint": self.first("lint"), "types": self.first(*TYPE_SCRIPTS)}
        named |= {kind: name for kind, name in self.asked.items() if kind in named and name in self.texts}
        checks = {kind: self.steps(name) if name else [] for kind, name in named.items()}
        checks["test"] = []
        name = self.first(self.asked.get("test", "test"), "test", "test:unit")
        for step in self.steps(name) if name else []:
            done = {leaf for one in checks["lint"] + checks["types"] for leaf in one.leaves}
            if step.kind in ("test", "build"):
                checks["test"].append(step)
            elif not done.issuperset(step.leaves):
                if step.kind == "types" or _READS_BUILD.search(" ".join(step.leaves)):
                    built = [one for one in checks["test"] if one.kind == "build"]
                    checks[step.kind] += [one for one in built if one not in checks[step.kind]]
                checks[step.kind].append(step)
        return checks

    def steps(self, name: str, callers: tuple[str, ...] = ()) -> list[Step]:
        """One step that calls the script, if it does one job and needs no change; otherwise its parts."""
        texts = self.texts
        hooks = (name,) if self.manager.is_modern_yarn else (f"pre{name}", name, f"post{name}")
        written = [texts[hook] for hook in hooks if hook in texts]
        if name in callers or any("npm_" in text for text in written):
            return [Step(_named_kind(name) or "test", self.call(name), tuple(written))]
        parts = [
            step for text in written for part in _split(text) for step in self._part(part, (*callers, name))
        ]
        if named := _named_kind(name):
            parts = [
                replace(step, kind=named) if step.kind == "test" or named == "build" else step
                for step in parts
            ]
        kinds = {step.kind for step in parts}
        leaves = tuple(leaf for step in parts for leaf in step.leaves)
        is_one_job = named or len(kinds) == 1 or kinds == {"test", "build"}
        if is_one_job and all(_harmless(leaf) == leaf for leaf in leaves):
            return [Step(named or ("test" if "test" in kinds else parts[0].kind), self.call(name), leaves)]
        return parts

    def _part(self, text: str, callers: tuple[str, ...]) -> list[Step]:
        if names := self._called(text):
            return [step for name in names for step in self.steps(name, callers)]
        command = _harmless(text)
        if self.manager.is_modern_yarn:
            command = f"yarn exec {shlex.quote(command)}"
        elif _is_entangled(text):
            command = f"({command})"
        return [Step(self._kind(text), command, (text,), bare=not self.manager.is_modern_yarn)]

    def _called(self, text: str) -> list[str]:
        """The scripts that `text` does nothing but call."""
        if found := _CALL.fullmatch(text):
            return [found[1]] if found[1] in self.texts else []
        names = []
        for word in found[1].split() if (found := _RUN_ALL.fullmatch(text)) else []:
            pattern = re.escape(word.strip("\"'")).replace(r"\*\*", ".+").replace(r"\*", "[^:]+")
            matching = [name for name in self.texts if re.fullmatch(pattern, name)]
            if not (matching or _RUN_ALL_FLAGS.fullmatch(word)):
                return []
            names += matching
        return names

    def _kind(self, text: str) -> Kind:
        if _is_entangled(text):
            return "test"
        words = _PREFIX.sub("", text, count=1)
        if found := re.fullmatch(r"(?:vue-)?tsc(?: (?:-p|--project) (\S+))?", words):
            project = found[1] or "."
            settings = self.folder.text(project) or self.folder.text(f"{project}/tsconfig.json")
            return "types" if re.search(r'(?m)^[^/\n]*"noEmit"\s*:\s*true', settings) else "build"
        return next(
            (kind for kind, start in _KINDS.items() if re.match(rf"(?:{start})(?: |$)", words)), "test"
        )


def _named_kind(name: str) -> Kind | None:
    if name in ("typecheck", "type-check", "check-types", "check:types", "types:check", "lint:types"):
        return "types"
    return (
        "lint" if re.match(r"lint\b", name) else "build" if re.match(r"(?:build|compile)\b", name) else None
    )


def _is_entangled(text: str) -> bool:
    parts = steps(text)
    return parts is None or any(part.startswith(_STATEFUL) for part in parts)


def _split(text: str) -> list[str]:
    return [text] if _is_entangled(text) else steps(text) or [text]


def _harmless(text: str) -> str:
    """Without the flags that watch or rewrite files."""
    text = re.sub(r"(\b(?:prettier|oxfmt)\b[^&;|]{0,500}?) (?:--write|-w)(?!\S)", r"\1 --check", text)
    text = re.sub(
        r"(\bprettier\b[^&;|]{0,500}) --check(?=[^&;|]{0,500} (?:-l|--list-different)\b)", r"\1", text
    )
    text = re.sub(r"(\b(?:tsc|mocha|vitest|ava)\b[^&;|]{0,500}?) -w(?!\S)", r"\1", text)
    text = re.sub(
        r"(\b(?:jest|vitest|ava)\b[^&;|]{0,500}?) (?:-u|--update(?:Snapshot|-snapshots)?)(?!\S)", r"\1", text
    )
    text = re.sub(r"\bvitest (?:watch|dev)\b", "vitest run", text).replace("dprint fmt", "dprint check")
    text = re.sub(r"\b(ng test)\b(?!.*watch)", r"\1 --watch=false", text)
    text = re.sub(r"\b(vue-cli-service lint)\b(?!.*--no-fix)", r"\1 --no-fix", text)
    return re.sub(
        r" --(?:fix|write|apply(?:-unsafe)?|unsafe|watch(?:All)?)(?:[= ]true)?(?![^\s\"';)])(?! false)",
        "",
        text,
    )
