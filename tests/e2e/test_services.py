"""Real PostgreSQL, MySQL, MariaDB and Redis, each started by Miyabi for one command."""

import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_ecosystems.surroundings.model import Login, Service
from miyabi_gate import prepare
from miyabi_process import ProgramNotFoundError
from miyabi_workspace import Access
from support.cli import PROGRAM, Child, miyabi
from support.engines import runner_for
from support.judging import Court
from support.tools import with_servers, with_srt

pytestmark = pytest.mark.e2e
LOGIN = (Login(user="shop", password="it's"),)
SQL = "create table t (n int); insert into t values (1); select count(*) from t"
MYSQL_WITHOUT_TLS = "$(command -v mysql || echo mariadb) --no-defaults --loose-ssl-mode=DISABLED"
CLIENTS = {
    "postgres": f'psql -qtA -c "{SQL}" orders',
    "mysql": f'{MYSQL_WITHOUT_TLS} -h 127.0.0.1 -u shop -p"it\'s" -N -e "{SQL}" orders',
    "redis": 'redis-cli -p "$REDIS_PORT" -a "it\'s" incr n',
}


@pytest.fixture
def own_server():
    """Stands for the user's own database. Afterwards it must have seen no connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def run(tmp_path, env):
    (work := tmp_path / "work").mkdir()
    env["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    def start(command, service, mode="required", **config):
        runner = runner_for(tmp_path / "home", env, mode, **{"network": "listed"} | config)
        runner = replace(runner, services=(service,), variables={"REDIS_PORT": str(service.port)})
        argv = ["sh", "-c", command] if isinstance(command, str) else command
        return runner.run(argv, Access(work), timeout=60)

    return start


def service(kind, port, **more):
    return Service(
        name="db", source="compose.yaml", kind=kind, port=port, logins=LOGIN, databases=("orders",), **more
    )


def running_in(folder):
    """The command lines of the processes whose arguments name `folder`."""
    listing = subprocess.run(["ps", "-eww", "-o", "args="], capture_output=True, text=True, check=True)
    return [line for line in listing.stdout.splitlines() if str(folder) in line]


@pytest.mark.parametrize("kind", ["postgres", "mysql", "mariadb", "redis"])
def test_each_run_gets_an_empty_server_on_the_port_of_the_users_own(run, env, own_server, kind):
    if kind == "mariadb":
        assert Path("/usr/sbin/mariadbd").exists(), "install mariadb-server-core and mariadb-client-core"
        env["PATH"] += ":/usr/bin"
        kind = "mysql"
    else:
        with_servers(env)
    for _ in range(2):
        done = run(CLIENTS[kind], service(kind, own_server))
        assert (done.out.strip(), done.refused, done.lost) == ("1", (), None), done.err


def test_postgres_starts_under_srt(run, env, tmp_path, own_server):
    with_servers(env)
    with_srt(env, tmp_path / "srt")
    assert run(CLIENTS["postgres"], service("postgres", own_server), tool="srt").out.strip() == "1"


@pytest.mark.parametrize("config", [{"mode": "off"}, {"network": "open"}])
def test_on_the_machines_network_a_taken_port_is_refused_unless_the_service_can_move(
    run, env, own_server, config
):
    with_servers(env)
    with pytest.raises(MiyabiError, match="where another server listens"):
        run(CLIENTS["postgres"], service("postgres", own_server), **config)
    movable = service("postgres", own_server, url="DATABASE_URL")
    assert run(CLIENTS["postgres"], movable, **config).out.strip() == "1"
    assert "password authentication failed" in run("PGPASSWORD=x psql -c ''", movable, **config).err


def test_on_the_machines_network_two_commands_take_turns_at_a_port(run, env):
    with_servers(env)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        cache = service("redis", probe.getsockname()[1])
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, f"sleep 0.3; {CLIENTS['redis']}", cache, mode="off") for _ in range(2)]
    assert [one.result().out.strip() for one in runs] == ["1", "1"]


def test_any_other_server_is_started_by_its_commands_and_its_failure_is_an_error(run):
    start = 'cd "$MIYABI_DATA" && echo hi > page && exec python -m http.server -b 127.0.0.1 "$MIYABI_PORT"'
    web = Service(name="web", source="x", port=8025, start=start, hosts=("mail",))
    fetch = "python -c 'import urllib.request as u; print(u.urlopen(\"http://mail:8025/page\").read())'"
    assert run(fetch, web).out == "b'hi\\n'\n"
    with pytest.raises(MiyabiError, match=r"web \(from x\) did not start.*: no licence") as raised:
        run("true", web.but(start="echo no licence; exit 3"))
    assert raised.value.code is Code.INVALID_CONFIG
    dying = web.but(start="touch up; until [ -e go ]; do sleep 0.01; done; rm up; exit 3", ready="test -e up")
    assert "ended while the tests ran" in run("touch go; sleep 1", dying).lost.message
    with pytest.raises(ProgramNotFoundError):
        run(["no-such-program"], web)


TEST = """import os, subprocess, unittest, shop
class Shop(unittest.TestCase):
    def ask(self, sql):
        return subprocess.check_output(["psql", os.environ["DATABASE_URL"], "-qtAc", sql], text=True).strip()
    def test_empty(self):
        self.assertEqual(self.ask("insert into once values (1); select count(*) from once"), "1")
"""
SUM = '    def test_total(self):\n        self.assertEqual(self.ask(shop.total()), "5")\n'
MIGRATE = """import os, sqlalchemy
from alembic import context
with sqlalchemy.create_engine(os.environ["DATABASE_URL"].replace("s:", "sql+psycopg2:", 1)).begin() as connection:
    context.configure(connection=connection)
    context.run_migrations()
"""
REVISION = """from alembic import op
revision, down_revision = {!r}, {!r}
def upgrade():
    op.execute({!r})
"""


@pytest.mark.parametrize(("source", "default"), [("compose.yaml", "postgres"), (".miyabi.toml", "orders")])
def test_psql_has_its_usual_default_database_unless_the_settings_name_one(run, env, source, default):
    with_servers(env)
    server = service("postgres", 5432).but(source=source, logins=(Login(user="postgres"),))
    assert run("psql -tAc 'select current_database()'", server).out.strip() == default


def application(port):
    database = {"image": "postgres", "ports": [f"{port}:5432"], "env": {"POSTGRES_PASSWORD": "pw"}}
    job = {
        "services": {"db": database},
        "env": {"DATABASE_URL": f"postgres://postgres:pw@localhost:{port}/postgres", "OPENAI_API_KEY": "x"},
        "steps": [{"run": "psql -f schema.sql"}, {"run": "python -m unittest"}],
    }
    return {
        ".github/workflows/ci.yml": json.dumps({"jobs": {"test": job}}),
        "schema.sql": "create table once (n int); create table sales as values (2), (3);",
        "shop.py": 'def total():\n    return "select max(column1) from sales"\n',
        "test_shop.py": TEST,
    }


def test_two_proofs_at_once_need_no_settings_and_do_not_meet(make_repo, env, own_server):
    with_servers(env)
    repo = make_repo(application(own_server))
    base, heads = repo.git("rev-parse", "HEAD"), []
    for function in ("sum", "min"):
        repo.git("checkout", "--quiet", "--detach", base)
        code = f'def total():\n    return "select {function}(column1) from sales"\n'
        repo.commit({"shop.py": code, "test_shop.py": TEST + SUM})
        heads.append(repo.git("rev-parse", "HEAD"))
    with ThreadPoolExecutor() as pool:
        right, wrong = pool.map(
            lambda head: miyabi(repo, "prove", "--base", base, "--head", head, "--json"), heads
        )
    assert right.data["proof"] == "proven"
    assert "test_total" in wrong.error["details"]["review"]["reason"]
    assert "test_empty" not in wrong.error["details"]["review"]["reason"]


def test_a_migration_that_the_tests_do_not_run_is_run_when_it_changes(make_repo, env, own_server):
    with_servers(env)
    files = {
        "requirements.txt": "alembic\npsycopg2-binary\n",
        "alembic.ini": "[alembic]\nscript_location = db\n",
        "db/env.py": MIGRATE,
        "db/versions/first.py": REVISION.format("1", None, "alter table sales add tax int"),
    }
    court = Court(make_repo(application(own_server) | files))

    def checks(change):
        verdict = court.judge(change)
        assert "not-run" not in [one.kind for one in verdict.findings]
        return {one.name: one.after.outcome == "passed" for one in verdict.checks}

    for table, works in (("sales", True), ("sails", False)):
        second = REVISION.format("2", "1", f"alter table {table} drop tax")
        assert checks({"db/versions/second.py": second}) == {"test": True, "migrations": works}
    assert checks({"README.md": "Hello\n"}) == {"test": True}


def test_an_engine_gets_the_services_and_is_told_so(make_repo, env, own_server):
    with_servers(env)
    court = Court(make_repo(application(own_server)))
    with prepare(court.gate, court.propose().base, court.base) as work:
        command = 'psql "$DATABASE_URL" -tAc "select 7"; echo "$OPENAI_API_KEY"'
        assert work.runner.run(["sh", "-c", command], Access(work.path), timeout=60).out.strip() == "7"
    assert "before the tests: `psql -f schema.sql`" in work.instructions
    assert f"on port {own_server}" in work.instructions


@pytest.mark.parametrize("mode", ["required", "off"])
def test_nothing_is_left_when_miyabi_is_killed(make_repo, env, tmp_path_factory, mode):
    with_servers(env)
    temporary = tmp_path_factory.mktemp("t")
    settings = '[checks]\ntest = "sleep 60"\n[services.db]\nkind = "postgres"\nurl = "DB"\n'
    repo = make_repo({".miyabi.toml": f'{settings}[sandbox]\nmode = "{mode}"\n'})
    repo.write({"app.py": "x = 1\n"})
    with Child([*PROGRAM, "prove"], cwd=repo.path, env=env | {"TMPDIR": str(temporary)}) as child:
        while not list(temporary.glob("miyabi-db-*/0/data/postmaster.opts")):
            assert child.poll() is None
            time.sleep(0.02)
        assert any("postgres -D" in line for line in running_in(temporary))
        child.kill()
    deadline = time.monotonic() + 20
    while (left := [*running_in(temporary), *temporary.iterdir()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []
