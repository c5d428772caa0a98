"""The services that compose files and workflows describe as containers."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from miyabi_ecosystems.suites.folder import Folder, at, strings
from miyabi_ecosystems.surroundings.model import USUAL_PORTS, Kind, Login, Service, Variable
from miyabi_ecosystems.surroundings.variables import Variables, expand, of_mapping, read_file

_IMAGES: dict[Kind, str] = {
    "postgres": r"postgres(ql)?(-[\w-]*(alpine|ssl))?|postgis|pgvector|timescaledb(-ha)?|pgautoupgrade",
    "mysql": r"mysql(-server)?|mariadb|percona(-server)?",
    "redis": r"redis(-stack(-server)?)?|valkey",
}
_OTHER_SERVERS = re.compile(r"mongo|elastic|opensearch|rabbit|kafka|minio|memcached|clickhouse|meili|mssql")
COMPOSE_FILES = [
    f"{place}{name}.y*ml"
    for name in ("*compose*test*", "*compose*ci", "compose", "docker-compose", "*compose*", "local")
    for place in ("", "docker/", ".docker/", "test*/", ".devcontainer/")
]
_FOR_TESTS = re.compile(r"[._-](?:tests?|testing|ci)(?=\.ya?ml$)")
# Of an application's container, tests need only these, unless the file is for tests. The rest is for running it.
_ABOUT_SERVICES = re.compile(r"DATABASE|(^|_)(DB|PG|SQL)|POSTGRES|MYSQL|MARIA|REDIS|BROKER|CACHE|SECRET")


class Composed(NamedTuple):
    """The application's own container gets `variables`, which any test needs, and `other_variables`.

    `scripts` fill a new database.
    """

    services: list[Service]
    variables: Variables
    other_variables: Variables
    scripts: list[tuple[Service, str]]


def service_of(
    name: str,
    container: Mapping[str, Any],
    source: str,
    resolve: Callable[[str], str],
    more: Mapping[str, str],
) -> Service | None:
    """`resolve` fills in a text's references. `more` are variables that the container gets from files."""
    image = resolve(str(container.get("image", ""))).partition("@")[0].rpartition("/")[2].partition(":")[0]
    if not image and "build" in container:
        image = name
    kind = next((kind for kind, pattern in _IMAGES.items() if re.fullmatch(pattern, image)), None)
    if kind is None:
        return Service(name=name, source=source) if _OTHER_SERVERS.search(image) else None
    env = {**more, **_environment(container, resolve)}
    command = container.get("command", "")
    words = resolve(command if isinstance(command, str) else shlex.join(strings(command)))
    logins, database = _accounts(kind, env, words)
    hosts = (name, *(resolve(container[key]) for key in ("container_name", "hostname") if key in container))
    return Service(
        name=name,
        source=source,
        kind=kind,
        port=_published(container.get("ports"), USUAL_PORTS[kind], resolve),
        logins=tuple(logins),
        databases=(database,) if database else (),
        hosts=tuple(host for host in hosts if re.fullmatch(r"[\w.-]+", host)),
    )


def read_compose(folder: Folder, known: Mapping[str, Variable], *, committed: bool) -> Composed:
    """The nearest file that has a service, with its override. One for tests comes before one for development."""
    for place in folder.upwards():
        names = dict.fromkeys(name for pattern in COMPOSE_FILES for name in place.glob(pattern))
        for name in sorted((name for name in names if ".override." not in name), key=lambda n: "prod" in n):
            found = _read(place.child(f"{name}/.."), name.rpartition("/")[2], folder, known, committed)
            if found.services:
                return found
    return Composed([], {}, {}, [])


def _read(
    place: Folder, name: str, suite: Folder, known: Mapping[str, Variable], committed: bool
) -> Composed:
    def resolve(text: str) -> str:
        return expand(str(text), known)

    found, source = Composed([], {}, {}, []), place.path(name)
    layers = [at(place.table(one), "services") for one in _layers(place, name)]
    for key in dict.fromkeys(key for layer in layers for key in layer):
        container = _laid_over([_merged(layer.get(key)) for layer in layers])
        context, dockerfile = _built(place, container)
        if image := re.findall(r"(?im)^FROM +(?:--\S+ +)*(\S+)", dockerfile):
            container.setdefault("image", image[-1])
        files = _env_files(place, container, known, committed)
        if service := service_of(key, container, source, resolve, {n: v.value for n, v in files.items()}):
            found.services.append(service)
            found.scripts.extend((service, path) for path in _scripts(place, container))
        elif context and (context.dir == suite.dir or context.holds(suite.dir)):
            given = files | of_mapping(_environment(container, resolve), source)
            wanted = {n for n in given if _ABOUT_SERVICES.search(n)}
            if _FOR_TESTS.search(name):
                wanted.update(_environment(_merged(layers[-1].get(key)), str))
            for one in (one for one in given.values() if one.value):
                (found.variables if one.name in wanted else found.other_variables)[one.name] = one
    return found


def _layers(place: Folder, name: str) -> list[str]:
    """The files that are used together with this one. A container with no image only amends the main file's."""
    containers = map(_merged, at(place.table(name), "services").values())
    amends = any(not one.keys() & {"image", "build"} for one in containers)
    if amends and _FOR_TESTS.search(name):
        return [_FOR_TESTS.sub("", name), name]
    return [name] if _FOR_TESTS.search(name) else [name, re.sub(r"\.(ya?ml)$", r".override.\1", name)]


def _laid_over(containers: list[dict[str, Any]]) -> dict[str, Any]:
    """As Compose merges them: variables by name, and volumes added up."""
    whole = {key: value for one in containers for key, value in one.items()}
    return whole | {
        "environment": {name: v for one in containers for name, v in _environment(one, str).items()},
        "volumes": list(
            dict.fromkeys(volume for one in containers for volume in strings(one.get("volumes")))
        ),
    }


def _merged(table: Any) -> dict[str, Any]:
    """With what YAML's `<<` brings in."""
    own = dict(at(table))
    inherited = own.pop("<<", [])
    for other in inherited if isinstance(inherited, list) else [inherited]:
        own = _merged(other) | own
    return own


def _environment(container: Mapping[str, Any], resolve: Callable[[str], str]) -> dict[str, str]:
    given = container.get("environment") or container.get("env")
    pairs = _merged(given) or dict(item.partition("=")[::2] for item in strings(given) if "=" in item)
    return {name: resolve(value) for name, value in pairs.items() if isinstance(value, str)}


def _env_files(
    place: Folder, container: Mapping[str, Any], known: Mapping[str, Variable], committed: bool
) -> Variables:
    """A file that is not committed is somebody's own, and the example stands for it."""
    given = container.get("env_file", [])
    found: Variables = {}
    for item in given if isinstance(given, list) else [given]:
        name = str(at(item).get("path", item))
        found |= (read_file(place, name, known) if committed else {}) or known
    return found


def _accounts(kind: Kind, env: Mapping[str, str], command: str) -> tuple[list[Login], str]:
    def setting(name: str) -> str:
        starts = ("POSTGRES", "POSTGRESQL") if kind == "postgres" else (kind.upper(), "MARIADB")
        return next((value for start in starts if (value := env.get(f"{start}_{name}"))), "")

    if kind == "postgres":
        user = setting("USER") or setting("USERNAME") or "postgres"
        return [Login(user=user, password=setting("PASSWORD"))], setting("DB") or setting("DATABASE") or user
    if kind == "mysql":
        own = [Login(user=setting("USER"), password=setting("PASSWORD"))] if setting("USER") else []
        return [*own, Login(user="root", password=setting("ROOT_PASSWORD"))], setting("DATABASE")
    asked = re.search(r"""--requirepass ["']?([^\s"'-][^\s"']*)""", command)
    return [Login(user="", password=asked[1])] if asked else [], ""


def _published(ports: Any, usual: int, resolve: Callable[[str], str]) -> int:
    for item in ports if isinstance(ports, list) else []:
        spelled = f"{item.get('published')}:{item.get('target')}" if isinstance(item, dict) else str(item)
        if found := re.search(rf"(?:^|:)([1-9]\d{{3,4}}):{usual}(?:/tcp)?$", resolve(spelled)):
            return int(found[1])
    return usual


def _scripts(place: Folder, container: Mapping[str, Any]) -> Iterator[str]:
    context, dockerfile = _built(place, container)
    copied = re.findall(r"(?im)^(?:COPY|ADD) +(?:--\S+ +)*(\S+) +(\S+)", dockerfile)
    mounted = (volume.partition(":")[::2] for volume in strings(container.get("volumes")))
    for folder, pairs in ((context or place, copied), (place, mounted)):
        for origin, target in pairs:
            origin = origin.removeprefix("./").rstrip("/")
            if origin.strip(".") and target.startswith("/docker-entrypoint-initdb.d"):
                names = folder.glob(origin, f"{origin}/*")
                yield from (folder.path(name) for name in names if name.endswith(".sql"))


def _built(place: Folder, container: Mapping[str, Any]) -> tuple[Folder | None, str]:
    """The folder from which its image is built, and the text of its Dockerfile."""
    if "build" not in container:
        return None, ""
    build = container["build"]
    context = place.child(build if isinstance(build, str) else str(at(build).get("context", ".")))
    return context, context.text(str(at(build).get("dockerfile", "Dockerfile")))
