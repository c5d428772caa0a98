"""Test commands from CI workflows, for projects whose manifests name none."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.model import Found, Suite

_RUNNERS = {
    "python": r"pytest|python[\d.]* (?:-m (?:pytest|unittest)|\S*test\S*\.py|\S*manage\.py test)|coverage run",
    "node": r"(?:npm|pnpm|yarn|bun)(?: run)? \S*(?:test|spec)\S*|node .*test\S*|(?:npx )?(?:jest|vitest|mocha|ava|tap)",
    "ci": r"(?:make|just|rake|mix|dotnet|swift|zig build|deno|mvn|gradle|\./(?:mvnw|gradlew))"
    r"(?: \S+)*? (?:test\S*|check)"
    r"|(?:(?:ba)?sh |\./)\S*test\S*|ctest|bats|bundle exec (?:rspec|rake)",
}
_SHIPS = re.compile(r"publish|deploy|(?<!-)release|upload", re.I)
# Unresolved values, the machine's own state, the network, and anything but a plain list of commands.
_REFUSED = re.compile(
    r"[$`]|<<|\b(?:sudo|curl|wget|docker|ssh|apt|apt-get|brew|push|twine|install|codecov|coveralls)\b"
    r"|--(?:watch|fix|write)\b|^(?:if|for|while|case)\b|(?<!&)&$",
    re.M,
)
_PIP = re.compile(r"(?:python[\d.]* -m |uv )?pip3? install ([^$`;&|]+)")


class _Run(NamedTuple):
    dir: str
    ecosystem: str
    test: Found
    packages: list[str]


def with_workflows(root: Folder, suites: list[Suite]) -> list[Suite]:
    """Give each folder that has no tests yet the first test step that a workflow runs there."""
    tested = [root.child(one.dir) for one in suites if one.test]
    if any(folder.dir == "." for folder in tested):
        return suites
    suites = list(suites)
    for run in _runs(root):
        folder = root.child(run.dir)
        if any(one.dir == run.dir or one.holds(run.dir) or folder.holds(one.dir) for one in tested):
            continue
        tested.append(folder)
        here = [one for one in suites if one.dir == run.dir and run.ecosystem in (one.ecosystem, "ci")]
        known = here[0] if here else Suite(dir=run.dir, ecosystem=run.ecosystem, reason="")
        suites.insert(suites.index(known) if here else len(suites), _filled(folder, known, run))
        suites = [one for one in suites if one is not known]
    return suites


def _filled(folder: Folder, known: Suite, run: _Run) -> Suite:
    one = known.but(test=run.test, reason="A CI workflow runs tests here.")
    if run.ecosystem == "node" and not re.match("npm|pnpm|yarn|bun|n[op]", run.test.command):
        return one.but(bin=(*one.bin, folder.path("node_modules/.bin")))
    lines = [one.setup.command] if one.setup else []
    has_venv = any(".venv" in line or "uv sync" in line for line in lines)
    if run.packages:
        # The workflow installs into the machine's Python, which here is the user's.
        pip = (
            "uv pip install --python .venv"
            if "uv sync" in "".join(lines)
            else ".venv/bin/python -m pip install"
        )
        steps = [
            *([] if has_venv else ["python3 -m venv .venv"]),
            *(f"{pip} {words}" for words in run.packages),
        ]
        named = folder.existing(*(word for words in run.packages for word in words.split()))
        one = one.but(
            setup=Found(command=" && ".join([*lines, *steps]), source=run.test.source),
            lockfiles=tuple(sorted({*one.lockfiles, run.test.source, *map(folder.path, named)})),
        )
    return one.but(bin=(folder.path(".venv/bin"), *one.bin)) if has_venv or run.packages else one


def _runs(root: Folder) -> Iterator[_Run]:
    for source in root.glob(".github/workflows/*.y*ml", ".gitea/workflows/*.y*ml"):
        workflow = root.table(source)
        for name, job in at(workflow, "jobs").items():
            is_elsewhere = "windows" in str(at(job).get("runs-on")) or at(job).keys() & {
                "services",
                "environment",
            }
            if not (is_elsewhere or _SHIPS.search(f"{source} {name}")):
                yield from _job_runs(root, source, workflow, at(job))


def _job_runs(root: Folder, source: str, workflow: dict[str, Any], job: dict[str, Any]) -> Iterator[_Run]:
    defaults = at(workflow, "defaults", "run") | at(job, "defaults", "run")
    packages: dict[str, list[str]] = {}
    for listed in job["steps"] if isinstance(job.get("steps"), list) else []:
        step = defaults | at(listed)
        script, place = str(step.get("run", "")), str(step.get("working-directory", "."))
        folder = root.child(place)
        is_inside = not re.match(r"/|\.\.", folder.dir) and not folder.is_aside and folder.root.is_dir()
        if not is_inside or not str(step.get("shell", "sh")).startswith(("sh", "bash")):
            continue
        lines = [
            re.sub(r"(?:^|\s)#.*", "", line).strip()
            for line in re.sub(r"(?:(?<!\s)\s+)?\\\n\s*", " ", script).splitlines()
        ]
        installs = [_editable(found[1]) for line in lines if (found := _PIP.fullmatch(line))]
        packages.setdefault(folder.dir, []).extend(words for words in installs if words)
        lines = [line for line in lines if line and not _PIP.fullmatch(line)]
        text = "\n".join(lines)
        if (
            _REFUSED.search(text)
            or _SHIPS.search(f"{text} {step.get('name')}")
            or "${{" in str(step.get("env"))
        ):
            continue
        for ecosystem, runner in _RUNNERS.items():
            if re.search(rf"(?m)(?:^|&& )(?:\w+=\S* )*(?:{runner})(?: |$)", text):
                env = at(workflow, "env") | at(job, "env") | at(step, "env")
                known = [f"{key}={value}" for key, value in env.items() if "${{" not in str(value)]
                command = " && ".join([*([f"export {shlex.join(known)}"] if known else []), *lines])
                yield _Run(
                    folder.dir, ecosystem, Found(command=command, source=source), list(packages[folder.dir])
                )
                break


def _editable(words: str) -> str:
    """pip's arguments, for an install into .venv that follows the project's files."""
    words = re.sub(r"(?:^| )--(?:user|system|break-system-packages)\b", "", words).strip()
    words = re.sub(r"""(?<!\S)(?:(?:-e|--editable) )?(["']?\.(?:\[[^\]]*\])?["']?)(?!\S)""", r"-e \1", words)
    return (
        "" if re.fullmatch(r"(?:-U|--upgrade) pip|.*\.whl.*|.*--(?:target|prefix|root).*", words) else words
    )
