"""Put a suite's surroundings together from all that the project says, and what the settings add."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from miyabi_ecosystems.suites.folder import TABLES, Folder
from miyabi_ecosystems.suites.model import Found, Toolchain
from miyabi_ecosystems.suites.suite import Application
from miyabi_ecosystems.suites.workflows import WORKFLOWS
from miyabi_ecosystems.surroundings import addresses, variables as env
from miyabi_ecosystems.surroundings.addresses import Address
from miyabi_ecosystems.surroundings.containers import COMPOSE_FILES, Composed, read_compose
from miyabi_ecosystems.surroundings.jobs import Job, find_job
from miyabi_ecosystems.surroundings.model import USUAL_PORTS, Kind, Service, Surroundings
from miyabi_ecosystems.surroundings.variables import Variables
from miyabi_ecosystems.table import WITH_SUITES

_CLIENTS: dict[Kind, str] = {
    "postgres": r"postgres|psycopg|asyncpg|pg8000|[\"'/]pg[x\"'-]|lib/pq|prisma",
    "mysql": r"mysql|mariadb|asyncmy|prisma",
    "redis": r"redis|valkey|celery|\bbull(mq)?\b|\b(django-)?a?rq\b|sidekiq",
}
# With a placeholder here, a library's tests would call a paid API where they now skip.
_OF_OTHERS = re.compile(r".*(_KEY|_TOKEN|_DSN|_KEY_ID)")
_MIGRATES = re.compile(r"migrat|\b(?:upgrade|push)\b")
_MOST_SETTINGS_FILES = 20
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")
_READ = (*TABLES, *COMPOSE_FILES, *WORKFLOWS, *_REQUIREMENTS, *env.EXAMPLES)


@dataclass(frozen=True)
class Given:
    """What the settings say. `env_file` takes the place of the examples, and `off` names services to leave out."""

    services: Sequence[Service] = ()
    env_file: Variables | None = None
    variables: Variables = field(default_factory=dict)
    off: Sequence[str] = ()


def find_surroundings(
    folder: Folder,
    ecosystem: str,
    chain: Toolchain,
    given: Given,
    *,
    committed: bool,
    script: str | None = None,
) -> Surroundings:
    """`committed` says that the folder holds only what git does. Otherwise a `.env` there is somebody's own."""
    application = next(
        (one.finder.application for one in WITH_SUITES if one.name == ecosystem), Application()
    )
    examples = env.read_examples(folder, committed=committed) if given.env_file is None else given.env_file
    seconds = [one.script for one in chain.suites if one.script]
    job = find_job(folder, ecosystem, examples, script=script, other_scripts=seconds)
    contained = read_compose(folder, examples, committed=committed) if job and job.in_container else None
    # The compose file then says all that the tests get.
    contained = contained if contained and contained.services else None
    job = None if contained else job
    if job and job.copied and given.env_file is None and committed:
        examples |= env.read_file(Folder(folder.repository), job.copied, examples, is_example=True)
    # A workflow shows what is enough, unless it leaves the servers to its steps.
    is_open = job is None or (job.starts_servers and not job.services)
    clients = _clients(folder, chain) if is_open else set()
    composed = Composed([], {}, {}, [])
    if clients:
        composed = contained or read_compose(folder, examples, committed=committed)
    of_container = composed.variables | (composed.other_variables if contained else {})
    listed = job.services if job and job.services else composed.services
    services = [one for one in listed if one.kind and (not is_open or one.kind in clients)]
    services = _with_given(services, given.services)

    variables = _from_examples(examples, job, is_application=bool(services or clients))
    variables |= (of_container if job is None else {}) | env.read_for_tests(folder, examples)
    variables |= {one.name: one for one in application.variables(folder)} | (job.variables if job else {})
    variables = env.for_tests(variables.values()) | (given.env_file or {}) | given.variables

    sql = [kind for kind in (*(one.kind for one in services), *sorted(clients)) if kind and kind != "redis"]
    found = addresses.in_variables(variables, services, sql[0] if services and sql else None)
    found = [one for one in found if not (one.is_remote and one.variable in given.variables)]
    for name in folder.glob(*application.settings)[:_MOST_SETTINGS_FILES] if clients else ():
        spelled = addresses.in_settings(folder.text(name), folder.path(name))
        found += (
            one for one in spelled if not any(other.kind == one.kind and other.variable for other in found)
        )
    for address in (one for one in found if one.kind not in given.off):
        if service := _serve(address, services, clients, is_open=is_open):
            is_off = service.name in given.off
            variables |= {} if is_off else addresses.pointed_at(service, address, variables)

    services = _one_a_port(one for one in services if not {one.name, one.kind} & set(given.off))
    has_sql = any(one.kind in ("postgres", "mysql") for one in services)
    migration = application.migration(folder) if has_sql else None
    before = _before(folder, job, composed, services, [application.files(folder), migration])
    return Surroundings(
        services=tuple(services),
        variables=tuple(one for one in variables.values() if env.can_be_set(one.name, one.value)),
        before=before,
        migration=None if any(_MIGRATES.search(step.command) for step in before) else migration,
        bin=tuple(place.path(name) for place in folder.upwards() for name in application.programs),
        containers=tuple(one for one in listed if not one.kind),
        unparsed=tuple(fault for place in folder.upwards() for fault in place.unparsed(*_READ)),
    )


def _clients(folder: Folder, chain: Toolchain) -> set[Kind]:
    """The servers that the project has a library for, itself or through the members that it depends on."""
    places = [folder, *(Folder(folder.repository, name) for name in chain.used_by(folder.dir))]
    patterns = [name for one in WITH_SUITES for name in one.finder.manifests]
    patterns += ["setup.cfg", "Pipfile", *_REQUIREMENTS]
    text = "\n".join(place.text(name) for place in places for name in place.glob(*patterns)).lower()
    return {kind for kind, pattern in _CLIENTS.items() if re.search(pattern, text)}


def _with_given(found: list[Service], given: Sequence[Service]) -> list[Service]:
    """A service of the settings takes the place of the one found under its name, or else of its kind."""
    left, services = list(found), []
    for one in given:
        alike = [other for other in left if other.name == one.name]
        alike += [other for other in left if one.kind and other.kind == one.kind]
        if not alike:
            # A service that is found only by its address is named after its kind.
            kind = one.kind or next(
                (kind for kind in USUAL_PORTS if kind == one.name and not one.start), None
            )
            services.append(one.but(kind=kind, port=one.port or (kind and USUAL_PORTS[kind])))
            continue
        left.remove(alike[0])
        kind = None if one.start else one.kind or alike[0].kind
        services.append(one.plus(alike[0]).but(port=one.port or alike[0].port, kind=kind))
    return services + left


def _from_examples(examples: Variables, job: Job | None, *, is_application: bool) -> Variables:
    if job and not job.copied:
        return {name: one for name, one in examples.items() if name in job.unknown and is_application}
    return {
        name: one
        for name, one in examples.items()
        if is_application or job or env.stand_in(name) or not _OF_OTHERS.fullmatch(name)
    }


def _serve(address: Address, services: list[Service], clients: set[Kind], *, is_open: bool) -> Service | None:
    """Find the service at `address` or add one, and give it that login. None if the project has no use for one."""
    own = address.service()
    alike = [one for one in services if one.kind == address.kind]
    named = [one for one in alike if address.host in one.hosts]
    service = next(iter([*named, *(one for one in alike if one.port == own.port), *alike]), None)
    # Only an address in variables can be pointed elsewhere.
    is_fixed = address.variable is None
    if service is None or (is_fixed and is_open and address.port and service.port != own.port):
        if address.kind not in clients:
            return None
        services.append(own)
        return own
    # Where a workflow has the service, its tests or its steps make any further database themselves.
    is_described = not is_open and service.databases
    services[services.index(service)] = grown = service.plus(own.but(databases=()) if is_described else own)
    return grown


def _one_a_port(services: Iterable[Service]) -> list[Service]:
    kept: dict[int | str, Service] = {}
    for one in services:
        place = one.port or one.name
        kept[place] = kept[place].plus(one) if place in kept else one
    return list(kept.values())


def _before(
    folder: Folder, job: Job | None, composed: Composed, services: list[Service], usual: list[Found | None]
) -> tuple[Found, ...]:
    """The `usual` steps are taken where no workflow shows which are needed."""
    ports = {one.port for one in services}
    steps = [
        Found(
            command=shlex.join(["psql", "-qd", service.databases[0], "-f", folder.way_to(path)]), source=path
        )
        for service, path in composed.scripts
        if service.kind == "postgres" and service.port in ports
    ]
    if job:
        steps += [Found(command=command, source=job.source) for command in job.before]
    else:
        steps += filter(None, usual)
    return tuple(steps)
