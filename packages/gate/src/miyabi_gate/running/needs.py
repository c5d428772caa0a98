"""The services, variables and preparation that each suite gets: the settings, laid over what the base says."""

import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from miyabi_contract import Code, MiyabiError, decoded
from miyabi_contract.secrets import is_secret_variable
from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems import Found, Toolchain
from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.surroundings import variables as env
from miyabi_ecosystems.surroundings.addresses import kind_named, url_of
from miyabi_ecosystems.surroundings.model import LOOPBACK, Login, Service, Surroundings, Variable
from miyabi_ecosystems.surroundings.search import Given, find_surroundings
from miyabi_gate.commands import MIGRATIONS, Check, Checks
from miyabi_gate.context import Gate
from miyabi_gate.running.store import make_folder
from miyabi_gate.settings import ServiceConfig
from miyabi_workspace import Runner, is_loopback, parse_host, replace_file

_DEFAULT_USERS = {"postgres": "postgres", "mysql": "root"}


@dataclass(frozen=True)
class Needs:
    """`absent` are services that were found and cannot be started here, each with the error that says why.

    `private` names the variables from a file of the user's own, which is not committed.
    """

    found: Surroundings = field(default_factory=Surroundings)
    absent: Mapping[Service, MiyabiError] = field(default_factory=dict)
    private: frozenset[str] = frozenset()

    @property
    def variables(self) -> dict[str, str]:
        return {one.name: one.value for one in self.found.variables}

    def given_to(self, runner: Runner, check: str, *, replaying: bool = False) -> Runner:
        """A set-up gets only the services' addresses, which some generators want to see. A linter gets no services.

        Nor does a replay of calls, whose inputs nobody wrote.
        """
        variables, services = self.variables, self.found.services
        if check == "setup":
            variables = {n: v for n, v in variables.items() if f"{LOOPBACK}:" in v and n not in self.private}
        absent = services if replaying or check in ("setup", "lint", "types") else tuple(self.absent)
        started = tuple(one for one in services if one not in absent)
        # Whatever is in `env` under a secret's name is kept out of the output.
        own = {
            name: value
            for name, value in self.variables.items()
            if name in self.private and is_secret_variable(name)
        }
        return replace(
            runner, env={**own, **runner.env}, variables=variables, services=started, absent=absent
        )


def find_needs(gate: Gate, root: Path, checks: Checks) -> dict[Check | None, Needs]:
    """`root` holds the base's files, and no others. Under None are those of a command that the base lacks."""
    given, private = _given(gate, root)
    places: dict[Check | None, tuple[str, str, str | None]] = {
        one: (one.dir, _ecosystem(one, checks.found), _script(one, checks.found)) for one in checks.commands
    }
    places[None] = places.get(checks.test, (".", "", None))

    def needs_at(folder: str, ecosystem: str, script: str | None) -> Needs:
        place = Folder(root, folder)
        around = find_surroundings(place, ecosystem, checks.found, given, committed=True, script=script)
        return _needs(gate, around, private)

    found = {place: needs_at(*place) for place in set(places.values())}
    needs = {check: found[place] for check, place in places.items()}
    _check_names(gate, [service for one in found.values() for service in one.found.services])
    return needs


def migration_checks(gate: Gate, checks: Checks, needs: Mapping[Check | None, Needs]) -> dict[Check, Needs]:
    """Tests that build their tables from the models never run a migration, so a change to one gets its own check."""
    found = {}
    for test in checks.tests:
        own = needs[test]
        if (step := own.found.migration) and not own.absent and _given_before(gate, test) is None:
            prepared = " && ".join(one.command for one in (*own.found.before, step))
            check = replace(test, name=MIGRATIONS, command=prepared, source=step.source, paths=step.paths)
            found[replace(check, bin=(*test.bin, *own.found.bin))] = own
    return found


def before_of(gate: Gate, check: Check, needs: Needs) -> tuple[Found, ...]:
    given = _given_before(gate, check)
    if check.name != "test" or given == "":
        return ()
    if given:
        return (Found(command=given, source=FILE_NAME),)
    return () if needs.absent else needs.found.before


def _given_before(gate: Gate, check: Check) -> str | None:
    config = gate.config.checks
    own = (suite.before for suite in config.suites if suite.dir == check.dir)
    return next((one for one in (*own, config.before) if one is not None), None)


def _ecosystem(check: Check, found: Toolchain) -> str:
    here = [suite for suite in found.suites if suite.dir == check.dir]
    return check.ecosystem or next((one.ecosystem for one in sorted(here, key=lambda one: not one.test)), "")


def _script(check: Check, found: Toolchain) -> str | None:
    """The second suite's script that a check calls, if any."""
    return next((one.script for one in found.suites if one.script in check.command.split()), None)


def _given(gate: Gate, root: Path) -> tuple[Given, frozenset[str]]:
    config, tables = gate.config.checks, gate.config.services
    from_file, private = None, frozenset[str]()
    if name := config.env_file:
        if (root / name).is_file():
            from_file = env.read_file(Folder(root), name, {})
        elif gate.runner.checkout and (gate.runner.checkout / name).is_file():
            from_file = env.read_env(decoded((gate.runner.checkout / name).read_bytes()), name)
            private = frozenset(from_file)
        else:
            message = f"{FILE_NAME}: `checks.env_file` names {name}, which is neither in the base nor in your checkout"
            raise MiyabiError(Code.INVALID_CONFIG, message, param="checks.env_file")
    services = [_service(name, table) for name, table in tables.items() if table.enabled]
    off = [name for name, table in tables.items() if not table.enabled]
    return Given(services, from_file, env.of_mapping(config.variables, FILE_NAME), off), private


def _service(name: str, table: ServiceConfig) -> Service:
    user = table.user or _DEFAULT_USERS.get(table.kind or "", "")
    return Service(
        name=name,
        source=FILE_NAME,
        logins=(Login(user=user, password=table.password or ""),) if table.user or table.password else (),
        databases=(table.database,) if table.database else (),
        **table.model_dump(include={"kind", "port", "url", "start", "ready"}),
    )


def _needs(gate: Gate, found: Surroundings, private: frozenset[str]) -> Needs:
    wanted = [one for one in found.services if one.source == FILE_NAME or not _is_replaced(gate, one, found)]
    if len(wanted) < len(found.services):
        # No step that nobody asked for may write to a server of the user's own.
        found = found.but(before=(), migration=None)
    services = [_completed(gate, one) for one in wanted if one.kind or one.start]
    variables = {one.name: one for one in (*found.variables, *_addresses(gate, services, found))}
    faults = {one: fault for one in services if (fault := gate.runner.why_missing(one))}
    for service, fault in faults.items():
        # Tests may do without one that was only found.
        if service.source == FILE_NAME:
            raise fault
    return Needs(found.but(services=tuple(services), variables=tuple(variables.values())), faults, private)


def _is_replaced(gate: Gate, service: Service, found: Surroundings) -> bool:
    """Whether the settings send the checks to a server of the user's own."""
    hosts = [host for host in map(parse_host, gate.runner.config.hosts) if is_loopback(host.name)]
    passed = {name: gate.runner.env.get(name, "") for name in gate.config.checks.env}
    pointing = (
        one.name for one in found.variables if re.search(rf"{LOOPBACK}(:{service.port}\b|$)", one.value)
    )
    return (
        any(host.port == service.port for host in hosts)
        or any(passed.get(name) for name in pointing)
        or any(
            kind_named(value.partition("://")[0]) == service.kind
            for value in passed.values()
            if "://" in value
        )
    )


def _completed(gate: Gate, service: Service) -> Service:
    if service.kind not in _DEFAULT_USERS:
        return service
    if not service.logins:
        password = _own_password(gate) if service.url else ""
        service = service.but(logins=(Login(user=_DEFAULT_USERS[service.kind], password=password),))
    return service.but(databases=service.databases or ("postgres" if service.kind == "postgres" else "app",))


def _own_password(gate: Gate) -> str:
    """Other users of the machine may reach the port. It stays the same, since the empty database is kept."""
    path = make_folder(gate.cache / "gate") / "password"
    if not path.is_file():
        replace_file(path, secrets.token_hex(12).encode())
    return path.read_text()


def _addresses(gate: Gate, services: list[Service], found: Surroundings) -> Iterator[Variable]:
    """The project's own spelling of a URL knows its driver, so it is kept unless the settings say more."""
    for service in (one for one in services if one.url):
        table = gate.config.services[service.name]
        old = next((one.value for one in found.variables if one.name == service.url), "")
        is_ours = f"{LOOPBACK}:{service.port}" in old
        if not is_ours or table.scheme or table.user or table.password or table.database:
            scheme = table.scheme or (old.partition("://")[0] if is_ours else None)
            yield Variable(name=service.url or "", value=url_of(service, scheme), source=FILE_NAME)


def _check_names(gate: Gate, services: list[Service]) -> None:
    for name, table in gate.config.services.items():
        if table.enabled and not (table.kind or table.start) and all(one.name != name for one in services):
            message = (
                f"{FILE_NAME}: `services.{name}` needs `kind` or `start`, since no such service was found"
            )
            raise MiyabiError(Code.INVALID_CONFIG, message, param=f"services.{name}")
