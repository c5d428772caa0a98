"""What a CI workflow gives a suite's tests: its services, its variables and the steps that prepare them."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.make import recipes
from miyabi_ecosystems.suites.workflows import SHIPS, Step, read_jobs, read_steps
from miyabi_ecosystems.surroundings.containers import service_of
from miyabi_ecosystems.surroundings.model import LOOPBACK, Service, Variable
from miyabi_ecosystems.surroundings.variables import Variables, of_mapping, stand_in

_TESTS = {
    "python": r"\b(?:pytest|unittest|tox|nox|coverage run)\b|(?:manage\.py|django(?:-admin)?) test\b",
    "node": r"\b(?:npm|pnpm|yarn|bun|turbo|nx|node)\b.*\b(?:test|coverage)\b|\b(?:jest|vitest|mocha|ava)\b",
    "": r"^(?:\w+=\S* )*(?:uv run )?(?!echo|cp|mv|cd|mkdir|cat|if|psql|mysql)\S+(?: \S+)*?[ /]test(?:s|\.sh)?(?: |$)"
    r"|^\S*/\S*test\S*",
}
_NOT_OUR_TESTS = re.compile(r"\b(?:install|add|docker|playwright|cypress|e2e|createdb|lint)\b")
_PICKS = re.compile(
    r"""(?:--filter|-F|\bnpm .*-w|\bworkspace)[ =]["']?([@.]?[\w/-]+(?:\.[\w-]+)*)["']?(?= |$)"""
)
_PREPARES = re.compile(
    r"(?:python3? -m )?(?:alembic(?: -c \S+)? upgrade|flask(?: --app \S+)? db upgrade)\b.*"
    r"|python3? \S*manage\.py (?:collectstatic|compilemessages|createcachetable)\b.*"
    r"|(?:(?:npx|bunx|pnpm|pnpm exec|yarn) )?(?:prisma (?:generate|migrate deploy|db push)|knex migrate:latest"
    r"|sequelize(?:-cli)? db:migrate|drizzle-kit (?:push|migrate))\b.*"
    r"|(?:npm|pnpm|yarn|bun)(?: (?:workspace|--filter|-F)[ =]\S+)?(?: run)?"
    r" (?:[\w:-]*migrat[\w:-]*|db:(?:create|setup|push|seed|generate)[\w:-]*)"
    r"|(?:PGPASSWORD=\S+ )?(?:psql|createdb|createuser|mysql) .*|touch (?:\S*/)?\.env[\w.]*"
)
_COPIES_ENV = re.compile(r"(?:cp|mv|ln -sf?) (\S+) ((?:\S*/)?\.env[\w.]*)")
_LAUNCHER = re.compile(r"^(?:uv|poetry|pdm|pipenv) run (?:--[\w-]+ )*")
_STARTS_SERVERS = re.compile(r"docker[ -](?:compose|run)|postgres|mysql|mariadb|redis", re.I)
_COMPOSE = re.compile(r"docker[ -]compose\b")
_IN_CONTAINER = re.compile(rf"{_COMPOSE.pattern}.*? (?:run|exec) ")
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.S)


@dataclass
class Job:
    """`unknown` are variables whose values only the forge has. `copied` is the file that it makes its `.env` of.

    One that `starts_servers` does so in its steps, and not as `services`. One that is `in_container` runs the
    tests in a container of a compose file.
    """

    source: str
    command: str
    starts_servers: bool
    in_container: bool
    services: list[Service] = field(default_factory=list)
    variables: Variables = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    before: list[str] = field(default_factory=list)
    copied: str | None = None


def find_job(
    folder: Folder,
    ecosystem: str,
    examples: Mapping[str, Variable],
    *,
    script: str | None = None,
    other_scripts: Collection[str] = (),
) -> Job | None:
    """The first with services, unless another runs the same command without them.

    It runs `script`, or without one any tests but those of `other_scripts`.
    """

    def is_wanted(line: str) -> bool:
        line = _IN_CONTAINER.sub("", line)
        if script:
            return _calls(line, script)
        return _runs_tests(line, ecosystem) and not any(_calls(line, other) for other in other_scripts)

    jobs = list(_test_jobs(folder, is_wanted, examples))
    jobs = [job for job in jobs if not job.in_container] or jobs
    served = [job for job in jobs if job.services or job.starts_servers]
    plain = [job for job in jobs if job not in served]
    alike = [job for job in plain if any(job.command == other.command for other in served)]
    return next(iter([*alike, *served, *plain]), None)


def _test_jobs(
    folder: Folder, is_wanted: Callable[[str], bool], examples: Mapping[str, Variable]
) -> Iterator[Job]:
    root = Folder(folder.repository)
    for source, name, workflow, table in read_jobs(root):
        steps = [] if SHIPS.search(name) else list(read_steps(root, workflow, table))
        for number, step in enumerate(steps):
            parts = [part for line in step.lines for part in line.split(" && ")]
            if line := next((one for one in parts if is_wanted(one) and _reaches(step, one, folder)), None):
                earlier = [*steps[:number], step._replace(lines=parts[: parts.index(line)])]
                starts = any(_STARTS_SERVERS.search(f"{one.uses} {' '.join(one.lines)}") for one in earlier)
                called = [_called(one.folder, part) for one in earlier for part in one.lines]
                own = _called(step.folder, line)
                inside = any(
                    _IN_CONTAINER.search(one) and (one == line or "test" in one) for one in own.splitlines()
                )
                job = Job(source, line, starts or any(map(_COMPOSE.search, (*called, own))), inside)
                _fill(job, table, at(workflow, "env") | at(table, "env"), earlier, examples)
                _prepare(job, folder, earlier)
                yield job
                break


def _called(folder: Folder, line: str) -> str:
    """The line, and the recipes or the shell script that it calls."""
    words = _LAUNCHER.sub("", line).split()
    if "make" in words:
        return line + recipes(folder, words[words.index("make") + 1 :])
    scripts = (word.removeprefix("./") for word in words if re.fullmatch(r"[\w./-]+\.sh", word))
    text = "\n".join([line, *map(folder.text, folder.glob(*scripts))])
    return re.sub(r"(?m)^\s*#.*|\\\n", "", text)


def _reaches(step: Step, line: str, folder: Folder) -> bool:
    """A line that runs in a folder above is for this one too, unless it picks other members of a workspace."""
    picked = {name.rpartition("/")[2] for name in _PICKS.findall(line)}
    own = {folder.root.name, str(folder.table("package.json").get("name")).rpartition("/")[2]}
    is_above = step.folder.holds(folder.dir) and (not picked or not picked.isdisjoint(own))
    return step.folder.dir == folder.dir or is_above


def _calls(line: str, script: str) -> bool:
    return bool(re.search(r"\b(?:npm|pnpm|yarn|bun|turbo|nx) ", line)) and script in line.split()


def _runs_tests(line: str, ecosystem: str) -> bool:
    found = next((name for name, pattern in _TESTS.items() if re.search(pattern, line)), None)
    return found in (ecosystem, "") and not (_NOT_OUR_TESTS.search(line) or _PREPARES.fullmatch(line))


def _fill(
    job: Job,
    table: dict[str, Any],
    shared: dict[str, Any],
    steps: list[Step],
    examples: Mapping[str, Variable],
) -> None:
    known: dict[str, str] = {}
    # Without services, a matrix mostly varies versions, and our set-up follows none of its cells.
    matrix = at(table, "strategy", "matrix") if at(table, "services") else {}

    def resolve(text: str) -> str:
        return _EXPRESSION.sub(lambda found: _value(found[1], known, matrix, examples) or found[0], str(text))

    def known_or_empty(text: str) -> str:
        return _EXPRESSION.sub("", resolve(text))

    exported = dict(
        pair for step in steps for line in step.lines if (pair := _exported(line, step is steps[-1]))
    )
    inline = dict(re.findall(r"(?:^| )([A-Z_]\w*)=([^\s$'\"]+)(?= )", job.command))
    for name, text in (shared | exported | steps[-1].env | inline).items():
        if "${{" in (value := resolve(text)):
            job.unknown.add(name)
        else:
            known[name] = value
    job.variables = of_mapping(known, job.source)
    for name, container in at(table, "services").items():
        described = at(container) or {"image": container}
        if service := service_of(name, described, job.source, known_or_empty, {}):
            job.services.append(service)


def _exported(line: str, is_last: bool) -> tuple[str, str] | None:
    """A value that a step computes is known only if it is a secret that it makes up."""
    found = re.fullmatch(r"""echo ["']?(\w+)=(.*?)["']? *>> *"?\$\{?GITHUB_ENV\}?"?""", line)
    found = found or (re.fullmatch(r"""export (\w+)=["']?(.*?)["']?""", line) if is_last else None)
    if found is None:
        return None
    value = stand_in(found[1]) if re.search(r"\$(?!\{\{)|`", found[2]) else found[2]
    return (found[1], value) if value else None


def _value(
    expression: str, known: Mapping[str, str], matrix: dict[str, Any], examples: Mapping[str, Variable]
) -> str | None:
    """Of the expressions that name something, or choose by comparing. A matrix gives its first cell."""
    for choice in expression.split("||"):
        *conditions, part = map(str.strip, choice.split("&&"))
        outcomes = [_holds(condition, known, matrix) for condition in conditions]
        if False in outcomes:
            continue
        if None in outcomes:
            return None
        context, _, name = part.partition(".")
        if literal := re.fullmatch(r"'([^']*)'|(\d+)", part):
            return literal[1] or literal[2]
        if port := re.fullmatch(r"job\.services\.[\w-]+\.ports\['?(\d+)'?\]", part):
            return port[1]
        if context == "env" and name in known:
            return known[name]
        if context == "matrix" and (cell := _first_cell(matrix, name)):
            return cell
        if context in ("secrets", "vars") and "||" not in expression and re.fullmatch(r"\w+", name):
            return _for_secret(name, examples)
    return None


def _holds(condition: str, known: Mapping[str, str], matrix: dict[str, Any]) -> bool | None:
    """None if only the forge can tell."""
    if not (found := re.fullmatch(r"(\S+?)\s*([=!])=\s*(.+)", condition)):
        return None
    left, right = (_value(side, known, matrix, {}) for side in (found[1], found[3]))
    return (left.lower() == right.lower()) == (found[2] == "=") if left and right else None


def _first_cell(matrix: dict[str, Any], name: str) -> str | None:
    *parents, last = name.split(".")
    firsts = {key: cells[0] for key, cells in matrix.items() if isinstance(cells, list) and cells}
    cell = at(at(firsts, "include") | firsts, *parents).get(last)
    return cell if isinstance(cell, str) else None


def _for_secret(name: str, examples: Mapping[str, Variable]) -> str | None:
    """A database's name and login may be anything, as long as the service and the tests agree."""
    if not (
        part := re.fullmatch(r"(?:DB|DATABASE|POSTGRES|MYSQL)_(HOST|USER(?:NAME)?|PASS\w*|DB|NAME)", name)
    ):
        return stand_in(name)
    if part[1] == "HOST":
        return LOOPBACK
    return (examples[name].value if name in examples else "") or "miyabi"


def _prepare(job: Job, folder: Folder, steps: list[Step]) -> None:
    for step in steps:
        way = folder.way_to(step.folder.dir)
        lines = (_LAUNCHER.sub("", part) for line in step.lines for part in line.split(" && "))
        for line in (line for line in lines if "${{" not in line):
            if copy := _COPIES_ENV.fullmatch(line):
                job.copied = step.folder.path(copy[1])
            elif not _PREPARES.fullmatch(line):
                continue
            command = f"cp {copy[1]} {copy[2]}" if copy else line
            job.before.append(command if way == "." else f"(cd {shlex.quote(way)} && {command})")
