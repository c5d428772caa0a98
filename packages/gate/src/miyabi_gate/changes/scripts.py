"""The files that a command starts: scripts, and the recipes of Makefiles and of package.json."""

import json
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_ecosystems.shell import grammar as shell
from miyabi_ecosystems.source.syntax import Node
from miyabi_gate.changes.paths import is_test_file, matches

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_SHELLS = {"sh", "bash", "dash", "zsh", "source", "."}
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|ruby|perl")
_WRAPPERS = {
    "env",
    "exec",
    "time",
    "command",
    "npx",
    "cross-env",
    "uv",
    "poetry",
    "pdm",
    "xvfb-run",
    "corepack",
}
_WRAPPERS |= {"timeout", "c8", "nyc"}
_MANAGERS = {"npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx", "run-s", "run-p", "npm-run-all"}
_TO_MEMBERS = {"--workspaces", "-ws", "--ws", "--workspace", "-w", "-r", "--recursive", "--filter", "-F"}
_TO_MEMBERS |= {"workspace", "workspaces", "turbo", "lerna", "nx"}
_TO_FOLDER = {"-C", "--directory", "--prefix", "--dir", "--cwd"}
_TOOLING = "{script,scripts,tool,tools,ci,.ci}/ *{test,check,lint}* {ci,run}{,[._-]*}"
_OWN_FOLDER = re.compile(r"\$\(dirname [^)]*\)|\$\{0%/\*\}")
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?!=)(.*)((?:\n(?:\t.*|#.*|(?=\n)))*)", re.M)
_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?+]*= *(.*)", re.M)


def recipes(path: str, text: str) -> dict[str, list[str]]:
    """The lines of each script of a package.json, or of each target and variable of a Makefile."""
    if path.endswith("package.json"):
        try:
            return {name: [str(line)] for name, line in json.loads(text)["scripts"].items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return {}
    found: dict[str, list[str]] = {}
    text = text.replace("\r", "").replace("\\\n", " ")
    for targets, needs, body in _RULE.findall(text):
        needs, _, first = needs.partition("#")[0].partition(";")
        lines = [*(f"make {need}" for need in needs.split()), first, *body.split("\n")]
        for target in targets.split():
            found.setdefault(target, []).extend(filter(None, map(str.strip, lines)))
    for name, value in _VARIABLE.findall(text):
        found.setdefault(f"${name}", []).append(value)
    return found


def started_by(folder: str, command: str, base: Path) -> dict[str, set[str]]:
    """Each file that `command` starts from `folder`, with those of its recipes that are run."""
    search = _Search(base)
    search.script(command, posixpath.normpath(folder))
    return search.found


@dataclass
class _Search:
    base: Path
    found: dict[str, set[str]] = field(default_factory=dict)

    def text(self, path: str) -> str:
        file = self.base / path
        try:
            inside = file.is_file() and file.resolve().is_relative_to(self.base.resolve())
            return file.read_text("utf-8-sig", errors="replace") if inside else ""
        except (OSError, ValueError):
            return ""

    def script(self, text: str, folder: str, path: str = "") -> None:
        here = posixpath.relpath(f"/{posixpath.dirname(path)}", f"/{folder}")
        text = _OWN_FOLDER.sub(lambda _: here, text)
        root = shell.read(path, text)
        for tree in [root] if root else filter(None, (shell.read(path, line) for line in text.splitlines())):
            self.walk(tree, folder, path)

    def walk(self, node: Node, folder: str, path: str) -> str:
        """Returns the folder that the shell is left in."""
        inner = folder
        for part in node.parts:
            inner = self.walk(part, inner, path)
        said = shell.command_words(node) if node.kind == "command" else []
        if said[:1] in (["cd"], ["pushd"]):
            return folder if "$" in said[-1] else _join(folder, said[-1])
        if said:
            self.command(said, folder, path)
        return folder if node.kind in ("subshell", "command_substitution") else inner

    def command(self, said: list[str], folder: str, caller: str) -> None:
        while len(said) > 1 and (said[0] in _WRAPPERS or said[0] == "run" or re.match(r"-|\d|\w+=", said[0])):
            said = said[1:]
        name, rest = posixpath.basename(said[0]), said[1:]
        plain = [word for word in rest if not word.startswith("-") and word != "pipefail"]
        if name in _MANAGERS or name in ("make", "gmake"):
            options = _options(rest)
            folder = _join(folder, next((options[key] for key in _TO_FOLDER if key in options), "."))
            if name in _MANAGERS:
                self.package(folder, plain, bool(_TO_MEMBERS & {name, *options}))
            else:
                self.make(
                    folder,
                    [word for word in plain if word not in options.values()] or plain,
                    options.get("-f"),
                )
        elif name in _SHELLS and plain and any(re.fullmatch(r"-\w*c", word) for word in rest):
            self.script(plain[0], folder, caller)
        elif name in _SHELLS or _INTERPRETER.fullmatch(name):
            if plain and not {"-m", "-c", "-e"} & (
                set() if name in _SHELLS else set(rest[: rest.index(plain[0])])
            ):
                self.program(plain[0], folder, caller, name in _SHELLS)
        elif "/" in said[0]:
            self.program(said[0], folder, caller, False)

    def program(self, word: str, folder: str, caller: str, by_shell: bool) -> None:
        # A variable at the start mostly stands for the root, or for the caller's own folder.
        places = (folder, posixpath.dirname(caller), ".") if word.startswith("$") else (folder,)
        paths = (_join(place, word.partition("/")[2] if word.startswith("$") else word) for place in places)
        path = next(filter(self.text, paths), None)
        if path is None or path in self.found:
            return
        text = self.text(path)
        is_shell = by_shell or path.endswith(".sh") or bool(re.match(r"#!.*sh\b", text))
        # What a script starts may well be the program under test.
        if caller and (is_test_file(caller) or not is_shell) and not matches(_TOOLING, path):
            return
        self.found[path] = set()
        if is_shell:
            self.script(text, folder, path)

    def make(self, folder: str, targets: list[str], file: str | None) -> None:
        paths = [_join(folder, name) for name in ([file] if file else MAKEFILES)]
        path = next(filter(self.text, paths), paths[-1])
        for other in paths[: paths.index(path) + 1]:
            self.found.setdefault(other, set())
        known = recipes(path, self.text(path))
        default = [name for name in known if name[0] not in ".$"][:1]
        wanted = [name for name in targets if name in known] or ([] if self.found[path] else default)

        def expand(use: re.Match[str]) -> str:
            self.found[path].add(f"${use[1]}")
            return "make" if use[1] == "MAKE" else " ".join(known.get(f"${use[1]}", ()))

        for target in wanted:
            if target not in self.found[path]:
                self.found[path].add(target)
                for line in known[target]:
                    line = re.sub(r"\$[({](\w+)[)}]", expand, line.lstrip("@+-")).replace("$$", "$")
                    self.script(line.replace("make ", f"make -f {file} ", 1) if file else line, folder)

    def package(self, folder: str, said: list[str], members: bool) -> None:
        manifests = [_join(folder, "package.json")]
        if members:
            manifests += self.members(folder)
        asked = [f"{when}{'test' if word == 't' else word}" for word in said for when in ("", "pre", "post")]
        for path in manifests:
            run = self.found.setdefault(path, set())
            for name, lines in recipes(path, self.text(path)).items():
                wanted = any(
                    name == word or ("*" in word and name.startswith(word.rstrip("*"))) for word in asked
                )
                if wanted and name not in run:
                    run.add(name)
                    self.script(lines[0], posixpath.dirname(path) or ".")

    def members(self, folder: str, depth: int = 3) -> list[str]:
        """Every package below a folder: more than the workspace may list, which errs on the safe side."""
        found = []
        for inner in (
            sorted((self.base / folder).glob("*/")) if depth and not folder.startswith(("/", "..")) else ()
        ):
            if inner.name != "node_modules" and not inner.name.startswith(".") and not inner.is_symlink():
                path = _join(folder, inner.name)
                found += [*filter(self.text, [f"{path}/package.json"]), *self.members(path, depth - 1)]
        return found


def _options(said: list[str]) -> dict[str, str]:
    """Each word, with its value if it is an option that names a folder or a file."""
    found = {}
    for word, following in zip(said, [*said[1:], ""], strict=False):
        key, _, value = word.partition("=")
        found[key] = (value or following) if key in _TO_FOLDER or key == "-f" else ""
    return found


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
