"""PostgreSQL, MySQL and Redis: where each is installed, how an empty one is made, and how it is started."""

import json
import os
import re
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from miyabi_contract.settings import FILE_NAME
from miyabi_ecosystems.surroundings.model import LOOPBACK, Kind, Login, Service
from miyabi_workspace.services.orders import Start


class Step(NamedTuple):
    """The first of `ways` that works is taken."""

    ways: Sequence[Sequence[str]]
    stdin: str = ""


@dataclass(frozen=True)
class Server:
    """`places` are where packages put its `programs`, besides PATH.

    `make` gives the steps that fill a data folder. `start` is told whether the machine's other users can reach the
    port. `variables` point its own clients at it, and away from the socket of the machine's server.
    """

    title: str
    programs: tuple[str, ...]
    places: str
    packages: Mapping[str, str]
    start: Callable[[Path, Service, Path, bool], Start]
    make: Callable[[Path, Service, Path], list[Step]] = lambda program, service, data: []
    variables: Callable[[Service, Path], dict[str, str]] = lambda service, data: {}
    refuses_root: bool = False

    def locate(self, env: Mapping[str, str]) -> Path | None:
        on_path = (shutil.which(name, path=env.get("PATH", os.defpath)) for name in self.programs)
        found = next((Path(one) for one in (*on_path, *self._elsewhere()) if one), None)
        # Its helpers lie beside the real file. Redis, though, tells by its name what it is to be.
        return found if found is None or "-server" in found.name else found.resolve()

    def _elsewhere(self) -> Iterator[Path]:
        for place in self.places.split():
            found = (path for name in self.programs for path in Path("/").glob(f"{place[1:]}/{name}"))
            yield from sorted(
                found, key=lambda path: list(map(int, re.findall(r"\d+", str(path)))), reverse=True
            )


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2).replace("\n", " ") + mark


def _make_postgres(program: Path, service: Service, data: Path) -> list[Step]:
    initdb = [
        str(program.with_name("initdb")),
        "-D",
        str(data),
        "-U",
        "postgres",
        "-E",
        "UTF8",
        "-A",
        "trust",
    ]
    initdb += ["--no-sync", "--wal-segsize=1"]
    lines = []
    for login in service.logins:
        verb, user = "ALTER" if login.user == "postgres" else "CREATE", _quoted(login.user, '"')
        password = _quoted(login.password, "'") if login.password else "NULL"
        lines.append(f"{verb} ROLE {user} SUPERUSER CREATEDB CREATEROLE LOGIN PASSWORD {password}")
    lines += ["CREATE DATABASE " + _quoted(name, '"') for name in service.databases if name != "postgres"]
    single = [str(program), "--single", "-F", "-D", str(data), "-c", "exit_on_error=on", "postgres"]
    # The first is that of the usual Docker image, and decides the order of sorted text.
    locales = ("en_US.UTF-8", "C.UTF-8", "C")
    return [
        Step([[*initdb, f"--locale={name}"] for name in locales]),
        Step([single], "\n".join(lines) + "\n"),
    ]


def _start_postgres(program: Path, service: Service, data: Path, shared: bool) -> Start:
    # Where nobody else can connect, any password does: a project often has several spellings of it.
    rules = [(_quoted(one.user, '"'), "md5" if one.password else "trust") for one in service.logins]
    lines = (f"host all {user} all {method}\n" for user, method in (rules if shared else [("all", "trust")]))
    (data / "pg_hba.conf").write_text("".join(lines), encoding="utf-8")
    settings = f"""
        listen_addresses=localhost port={service.port} unix_socket_directories= timezone=UTC
        fsync=off synchronous_commit=off full_page_writes=off dynamic_shared_memory_type=mmap
    """
    return Start(
        [str(program), "-D", str(data), *(f"--{one}" for one in settings.split())],
        # The last line of this file is the server's state.
        ready=["grep", "-q", "^ready", str(data / "postmaster.pid")],
        env={"LC_ALL": "C"},
        not_root=str(data),
        # It then ends at once, and still gives its shared memory back.
        signal=signal.SIGQUIT,
    )


def _postgres_variables(service: Service, data: Path) -> dict[str, str]:
    login = service.logins[0]
    found = {"PGHOST": LOOPBACK, "PGPORT": str(service.port), "PGUSER": login.user}
    # A project's own scripts count on the usual default: some connect to it in order to drop their database.
    database = {"PGDATABASE": service.databases[0]} if service.source == FILE_NAME else {}
    return found | {"PGPASSWORD": login.password} | database


def _mysql_options(data: Path) -> list[str]:
    """Small files, since they are copied for every run. Each of the two servers passes over the other's options."""
    sizes = "innodb-log-file-size=8M innodb-redo-log-capacity=8M skip-innodb-doublewrite skip-log-bin"
    return [f"--datadir={data}", *(f"--loose-{one}" for one in sizes.split())]


def _make_mysql(program: Path, service: Service, data: Path) -> list[Step]:
    folders = (program.parent, program.parent.parent / "bin", program.parent.parent / "scripts")
    scripts = (folder / name for folder in folders for name in ("mariadb-install-db", "mysql_install_db"))
    if "maria" in program.name and (script := next(filter(Path.exists, scripts), None)):
        words = [str(script), "--no-defaults", "--auth-root-authentication-method=normal", "--skip-test-db"]
        return [Step([[*words, "--force", "--skip-name-resolve", *_mysql_options(data)]])]
    return [Step([[str(program), "--no-defaults", "--initialize-insecure", *_mysql_options(data)]])]


def _start_mysql(program: Path, service: Service, data: Path, shared: bool) -> Start:
    lines = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "DROP USER IF EXISTS root@'127.0.0.1', root@'::1'"]
    for login in service.logins:
        for host in ("localhost", "%"):
            account, password = (
                "@".join(_quoted(one, "'") for one in (login.user, host)),
                _quoted(login.password, "'"),
            )
            lines += [
                f"CREATE USER IF NOT EXISTS {account}",
                f"ALTER USER {account} IDENTIFIED BY {password}",
            ]
            lines.append(f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION")
    if shared and all(login.user != "root" for login in service.logins):
        lines.append("DROP USER root@localhost")
    lines += [f"CREATE DATABASE IF NOT EXISTS {_quoted(name, '`')}" for name in service.databases]
    (data.parent / "accounts.sql").write_text("".join(f"{line};\n" for line in lines), encoding="utf-8")
    # The socket's name is relative to the data, since a whole path may be too long for one.
    settings = f"""
        port={service.port} bind-address={LOOPBACK} socket=mysql.sock skip-name-resolve loose-mysqlx=OFF
        character-set-server=utf8mb4 innodb-flush-log-at-trx-commit=0 performance-schema=OFF secure-file-priv=
    """
    options = [f"--{one}" for one in settings.split()] + (["--user=root"] if os.geteuid() == 0 else [])
    options += [f"--init-file={data.parent / 'accounts.sql'}", *_mysql_options(data)]
    return Start(
        [str(program), "--no-defaults", *options],
        ready=_first_logins(program, service, data.parent),
        env={"MYSQL_TEST_LOGIN_FILE": os.devnull},  # The user's saved logins stay unread.
        greets=True,
        signal=signal.SIGKILL,
    )


def _first_logins(program: Path, service: Service, folder: Path) -> list[str]:
    """MySQL wants TLS or its key for an account's first login. In a container, the health check makes that one."""
    clients = (program.with_name("mysqladmin"), program.parent.parent / "bin" / "mysqladmin")
    if "maria" in program.name or not (client := next(filter(Path.exists, clients), None)):
        return []
    files = {folder / f"login-{number}.cnf": login for number, login in enumerate(service.logins)}
    for file, login in files.items():
        user, password = (json.dumps(text, ensure_ascii=False) for text in (login.user, login.password))
        file.write_text(f"[client]\nuser={user}\npassword={password}\n", encoding="utf-8")
    ping = f'"$0" --defaults-file="$file" -h {LOOPBACK} -P {service.port} --get-server-public-key ping'
    return ["sh", "-c", f"for file; do {ping} || exit; done", str(client), *map(str, files)]


def _mysql_variables(service: Service, data: Path) -> dict[str, str]:
    return {"MYSQL_TCP_PORT": str(service.port), "MYSQL_UNIX_PORT": str(data / "mysql.sock")}


def _start_redis(program: Path, service: Service, data: Path, shared: bool) -> Start:
    options = ["--port", str(service.port), "--bind", LOOPBACK, "--dir", str(data), "--save", ""]
    password = next(iter(service.logins), Login(user="")).password
    return Start(
        [str(program), *options, *(["--requirepass", password] if password else [])], signal=signal.SIGKILL
    )


_HOMEBREW = "/opt/homebrew/opt/{0}*/bin /usr/local/opt/{0}*/bin"
SERVERS: dict[Kind, Server] = {
    "postgres": Server(
        "PostgreSQL",
        ("postgres",),
        f"/usr/lib/postgresql/*/bin /usr/pgsql-*/bin {_HOMEBREW.format('postgresql')}"
        " /Applications/Postgres.app/Contents/Versions/latest/bin",
        {"apt": "postgresql", "brew": "postgresql", "conda": "postgresql"},
        _start_postgres,
        _make_postgres,
        _postgres_variables,
        refuses_root=True,
    ),
    "mysql": Server(
        "MySQL or MariaDB",
        ("mysqld", "mariadbd"),
        f"/usr/sbin /usr/libexec {_HOMEBREW.format('mysql')} {_HOMEBREW.format('mariadb')}",
        {"apt": "mariadb-server", "brew": "mysql", "conda": "mysql-server"},
        _start_mysql,
        _make_mysql,
        _mysql_variables,
    ),
    "redis": Server(
        "Redis",
        ("redis-server", "valkey-server"),
        "",
        {"apt": "redis-server", "brew": "redis", "conda": "redis-server"},
        _start_redis,
    ),
}
