"""What is found of a suite's services, variables and migrations. Nothing is started."""

import json

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_gate import survey_commit
from support.cli import miyabi
from support.judging import Court

PYTHON = {"requirements.txt": "psycopg\nredis\n", "test_it.py": "def test_it():\n    pass\n"}
ONE_TEST = "class T(unittest.TestCase):\n    def test_it(self):\n        pass"
COMPOSE = """
x-account: &account
  POSTGRES_USER: ${DB_USER:-shop}
services:
  db:
    image: docker.io/library/postgres:16-alpine
    ports: ["127.0.0.1:5433:5432"]
    environment:
      <<: *account
      POSTGRES_PASSWORD: ${DB_PASSWORD}
  search: {image: "elasticsearch:8"}
  web:
    build: .
    environment: ["DATABASE_URL=postgresql+psycopg://shop:pw@db:5432/orders?sslmode=require", "DEBUG=0"]
"""


@pytest.fixture
def survey(make_repo):
    def look(files, untracked=(), **settings):
        court = Court(make_repo(files), **settings)
        court.repo.write(dict(untracked))
        _, needs, before = survey_commit(court.gate, court.propose().base).tests[0]
        return needs.found, needs.variables, before and before.command

    return look


def workflow(*steps, **job):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"test": {"steps": steps, **job}}})}


def described(service):
    return service.kind, service.port, [(one.user, one.password) for one in service.logins], service.databases


def test_a_compose_file_gives_the_service_and_the_applications_address_for_it(survey):
    files = {
        "compose.yaml": COMPOSE,
        ".env.example": "DB_PASSWORD=pw\nSECRET_KEY=\nNODE_ENV=production\nPATH=/x",
    }
    found, variables, before = survey(PYTHON | files | {"alembic.ini": "[alembic]\nscript_location = db"})
    assert list(map(described, found.services)) == [("postgres", 5433, [("shop", "pw")], ("shop", "orders"))]
    assert (
        variables.pop("DATABASE_URL") == "postgresql+psycopg://shop:pw@127.0.0.1:5433/orders?sslmode=disable"
    )
    assert (set(variables), bool(variables["SECRET_KEY"])) == ({"DB_PASSWORD", "SECRET_KEY"}, True)
    assert ([one.name for one in found.containers], before) == (["search"], "alembic upgrade head")


def test_a_compose_file_for_tests_is_laid_over_the_main_one(survey):
    amended = """services:
      web: {environment: [MODE=test, CI]}
      db: {environment: {POSTGRES_DB: for_tests}}"""
    files = {"compose.yaml": COMPOSE, "compose.test.yaml": amended, ".env.example": "DB_PASSWORD=pw"}
    found, variables, _ = survey(PYTHON | files)
    assert list(map(described, found.services)) == [
        ("postgres", 5433, [("shop", "pw")], ("for_tests", "orders"))
    ]
    assert (set(variables), variables["MODE"]) == ({"DB_PASSWORD", "DATABASE_URL", "MODE"}, "test")


MAKEFILE = """
ifndef INSIDE
RUN := $(COMPOSE) run --rm web
endif
COMPOSE = docker compose
up: ## Start the servers
\t$(COMPOSE) up -d db
test: check
check:
\t$(RUN) \\
\t\tpytest
"""


@pytest.mark.parametrize(
    ("steps", "has_service", "debug"),
    [
        (["docker compose run --rm web pytest"], True, "0"),
        (["make test"], True, "0"),
        (["bash ./scripts/test.sh"], True, "0"),
        (["make up", "pytest"], True, None),
        (["pytest"], False, None),
    ],
)
def test_a_workflow_that_leaves_the_work_to_compose_is_followed_there(survey, steps, has_service, debug):
    script = "docker compose up -d\ndocker compose exec -T web \\\n  pytest\n"
    files = {"compose.yaml": COMPOSE, "Makefile": MAKEFILE, "scripts/test.sh": script}
    found, variables, _ = survey(PYTHON | files | workflow(*({"run": step} for step in steps)))
    assert [one.hosts for one in found.services] == [("db",)] * has_service
    assert variables.get("DEBUG") == debug


def test_tests_in_a_container_get_composes_services_and_not_the_workflows(survey):
    job = workflow({"run": "make test"}, services={"unused": {"image": "postgres"}})
    found, variables, _ = survey(PYTHON | {"compose.yaml": COMPOSE, "Makefile": MAKEFILE} | job)
    assert ([one.name for one in found.services], variables["DEBUG"]) == (["db"], "0")


def test_a_database_that_is_built_from_a_dockerfile_gets_its_initial_sql(survey):
    files = {
        "compose.yaml": "services: {db: {build: docker/db}}",
        "docker/db/Dockerfile": "FROM postgres:16\nCOPY init.sql /docker-entrypoint-initdb.d\n",
        "docker/db/init.sql": "",
    }
    found, _, before = survey(PYTHON | files)
    assert ([one.kind for one in found.services], before) == (
        ["postgres"],
        "psql -qd postgres -f docker/db/init.sql",
    )


def test_an_example_gives_an_empty_text_and_not_a_blank(survey):
    assert survey(PYTHON | {".env.example": 'PREFIX=""\nMAIL_PORT=\n'})[1] == {"PREFIX": ""}


def test_requirements_that_powershell_wrote_are_named(survey):
    found, _, _ = survey(PYTHON | {"requirements.txt": "psycopg\r\n".encode("utf-16")})
    assert found.unparsed == ("requirements.txt does not parse: it is not UTF-8 text.",)


def test_no_step_that_was_only_found_runs_on_a_server_of_the_users_own(survey, env):
    env["DATABASE_URL"] = "postgres://localhost:5433/mine"
    files = PYTHON | {"compose.yaml": COMPOSE, "alembic.ini": "[alembic]\nscript_location = db"}
    found, _, before = survey(files, checks={"env": ["DATABASE_URL"]})
    assert (found.services, before, found.migration) == ((), None, None)


def test_flask_migrates_from_the_folder_of_its_application(survey):
    files = {"src/migrations/alembic.ini": "", "src/migrations/env.py": "from flask import current_app"}
    assert survey(PYTHON | files | {"compose.yaml": COMPOSE})[2] == "(cd src && flask db upgrade)"


def test_a_project_without_a_client_for_it_gets_no_service(survey):
    found, _, _ = survey(PYTHON | {"requirements.txt": "six", "compose.yaml": COMPOSE})
    assert found.services == ()


def test_a_workflow_is_followed_and_the_example_then_is_not(survey):
    service = {
        "image": "mariadb:${{ matrix.db }}",
        "env": {"MARIADB_ROOT_PASSWORD": "${{ secrets.DB_PASSWORD }}"},
    }
    variables = {
        "DB_HOST": "sql",
        "DB_PORT": "${{ job.services.sql.ports[3306] }}",
        "DB_PASSWORD": "${{ secrets.DB_PASSWORD }}",
        "DB_NAME": "shop",
        "MAIL_TOKEN": "${{ secrets.MAIL_TOKEN }}",
        "FORCE_COLOR": "1",
    }
    steps = {"run": "uv run alembic upgrade head\n./deploy.sh"}, {"run": "uv run pytest", "env": variables}
    ci = workflow(*steps, services={"sql": service}, strategy={"matrix": {"db": ["11"]}})
    found, variables, before = survey(PYTHON | ci | {".env.example": "DEBUG=1\nREDIS_URL=redis://localhost"})
    assert list(map(described, found.services)) == [("mysql", 3306, [("root", "miyabi")], ("shop",))]
    assert variables == {
        "DB_HOST": "127.0.0.1",
        "DB_PORT": "3306",
        "DB_PASSWORD": "miyabi",
        "DB_NAME": "shop",
    }
    assert before == "alembic upgrade head"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.db == 'lite'\n  && 'one'\n|| matrix.db == 'pg' && 'two' || 'three'", "one"),
        ("matrix.db != 'LITE' && 'one' || env.MODE == 'ci' && 'two' || 'three'", "two"),
        ("matrix.db == 'pg' && github.ref == 'main' && 'one' || 'two'", "two"),
        ("github.event_name == 'push' && 'one' || 'two'", None),
        ("startsWith(matrix.db, 'lite') && 'one' || 'two'", None),
    ],
)
def test_a_workflow_that_chooses_a_value_is_followed_or_the_variable_is_left_unset(survey, expression, value):
    step = {"run": "pytest", "env": {"MODE": "ci", "CHOSEN": "${{ " + expression + " }}"}}
    ci = workflow(step, services={"cache": {"image": "redis"}}, strategy={"matrix": {"db": ["lite", "pg"]}})
    assert survey(PYTHON | ci)[1].get("CHOSEN") == value


@pytest.mark.parametrize(
    "text",
    [
        "REDIS_URL=redis://cache.example.com:6380/1\nNAME=é # x\n",
        "\ufeff# Cache\r\nexport PORT_=6380\r\nREDIS_URL=\"redis://localhost:${PORT_}/1\"\r\n\r\nNAME = 'é'",
    ],
)
def test_an_example_alone_names_a_service_however_it_is_saved(survey, text):
    found, variables, _ = survey(PYTHON | {".env.example": text})
    assert list(map(described, found.services)) == [("redis", 6380, [], ())]
    assert (variables["REDIS_URL"], variables["NAME"]) == ("redis://127.0.0.1:6380/1", "é")


def test_djangos_settings_and_tox_are_read(survey):
    settings = """DATABASES = {"default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("DB_NAME", "blog"),
        "USER": "writer",
        "HOST": "db",
    }}"""
    tox = "[testenv]\nsetenv =\n  MODE = {env:MODE:test}\n  OUT = {envtmpdir}\n  py27: OLD = 1"
    found, variables, _ = survey(PYTHON | {"blog/settings.py": settings, "tox.ini": tox})
    assert list(map(described, found.services)) == [("postgres", 5432, [("writer", "")], ("blog",))]
    assert (found.services[0].hosts, variables) == (("db",), {"MODE": "test"})


def test_a_workflows_made_up_secret_and_empty_env_file_are_made_here_too(survey):
    made = 'echo "COOKIE_SECRET=$(openssl rand -hex 32)" >> $GITHUB_ENV\necho "SHA=$(git log)" >> $GITHUB_ENV'
    ci = workflow({"run": made}, {"run": "touch .env"}, {"run": "npm run db:migrate && npm test"})
    _, variables, before = survey(ci | {"package.json": '{"scripts": {"test": "jest"}}'})
    assert (list(variables), before) == (["COOKIE_SECRET"], "touch .env && npm run db:migrate")


def test_prisma_gives_the_kind_and_the_migration(survey):
    files = {
        "package.json": '{"scripts": {"test": "jest"}, "dependencies": {"@prisma/client": "6"}}',
        "prisma/schema.prisma": 'datasource db {\n  provider = "postgresql"\n}',
        "prisma/migrations/1/migration.sql": "",
    }
    found, _, before = survey(files)
    assert ([one.kind for one in found.services], before) == (
        ["postgres"],
        "prisma generate && prisma migrate deploy",
    )


@pytest.mark.parametrize(("checks", "expected"), [({}, {}), ({"env_file": ".env"}, {"TOKEN": "mine"})])
def test_the_users_own_file_is_read_only_if_it_is_named(survey, checks, expected):
    files = PYTHON | {".gitignore": ".env", "compose.yaml": "services: {web: {build: ., env_file: .env}}"}
    assert survey(files, {".env": "TOKEN=mine"}, checks=checks)[1] == expected


def test_the_settings_amend_a_service_that_was_found_or_switch_it_off(survey):
    files = PYTHON | {"compose.yaml": COMPOSE + "  cache: {image: redis}\n"}
    found, _, _ = survey(files, services={"cache": {"enabled": False}})
    assert [one.name for one in found.services] == ["db"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"services": {"queue": {"kind": "redis"}}}, "redis-server is not installed"),
        ({"services": {"queue": {"url": "QUEUE"}}}, "needs `kind` or `start`"),
        ({"checks": {"env_file": ".env.ci"}}, "neither in the base nor in your checkout"),
    ],
)
def test_what_the_settings_ask_for_and_cannot_be_had_is_named(survey, settings, said):
    with pytest.raises(MiyabiError, match=said) as raised:
        survey(PYTHON, **settings)
    assert raised.value.code is Code.INVALID_CONFIG


def with_test_file(text):
    return {"test_it.py": f"import os, unittest\n{text}\n", "app.py": "", ".gitignore": ".env\n"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "print('cross-env NODE_ENV=test'); os.environ['SIGNING_KEY']",
            ["need SIGNING_KEY.", "git ignores .env"],
        ),
        ("raise OSError('node: .env: not found')", ["need the file .env.", "git ignores .env"]),
        ("raise OSError('Cannot connect to the Docker daemon')", ["need Docker"]),
        (
            "raise OSError('port 5432: Connection refused')",
            ['`kind = "postgres"`', "compose.yaml does not", "line 2"],
        ),
    ],
)
def test_a_verdict_names_what_the_tests_lack(make_repo, text, said):
    repo = make_repo(with_test_file(text) | {"compose.yaml": "services:\n\tdb: {}"})
    repo.write({".env": "SIGNING_KEY=1", "app.py": "x = 1\n"})
    messages = " ".join(
        one["message"] for one in miyabi(repo, "prove", "--json").error["details"]["review"]["findings"]
    )
    assert all(part in messages for part in said)


def test_the_screen_names_what_some_tests_lack_while_others_pass(make_repo):
    needy = "\n    def test_key(self):\n        __import__('os').environ['SIGNING_KEY']"
    repo = make_repo(with_test_file(ONE_TEST + needy))
    repo.write({"app.py": "x = 1\n"})
    assert "The tests need SIGNING_KEY." in " ".join(
        miyabi(repo, "prove", "--format", "pretty").stdout.split()
    )


def test_a_manifest_that_does_not_parse_is_named_where_no_test_command_is_found(make_repo):
    repo = make_repo({"package.json": '{"scripts": {"test": "mocha"},}', "app.js": ""})
    repo.write({"app.js": "exports.x = 1\n"})
    assert "package.json does not parse" in str(miyabi(repo, "prove", "--json").error["details"])


@pytest.mark.slow
def test_a_service_that_was_found_and_is_not_installed_matters_only_to_tests_that_want_it(make_repo):
    ci = workflow(
        {"run": "python -m unittest"}, services={"cache": {"image": "redis", "ports": ["46379:6379"]}}
    )
    repo = make_repo(ci | with_test_file(ONE_TEST))
    repo.write({"README.md": "Hello\n"})
    assert [one["what"] for one in miyabi(repo, "prove", "--json").data["notSeen"]] == ["service"]
    repo.write(with_test_file("raise OSError('Connection refused')"))
    error = miyabi(repo, "prove", "--json").error
    assert (error["code"], "install redis" in error["suggestion"]) == ("INVALID_CONFIG", True)


@pytest.mark.slow
def test_settings_are_tried_without_a_commit_and_doctor_shows_where_each_thing_is_from(make_repo):
    test = ONE_TEST.replace("pass", "assert os.environ['A_B'] == open('made').read()")
    repo = make_repo(with_test_file(test) | {".env.example": "COLOUR=red"})
    repo.write({"README.md": "Hello\n"})
    for value, code in (("yes", 0), ("no", 1)):
        repo.write({".miyabi.toml": f'[checks]\nbefore = "printf yes > made"\nvariables.A_B = "{value}"'})
        ran = miyabi(repo, "prove", "--config", ".miyabi.toml", "--format", "pretty")
        assert (bool(ran.code), "committed settings" in ran.stdout + ran.stderr) == (bool(code), True)
    shown = miyabi(repo, "doctor", "--checks", "--format", "pretty").stdout
    for line in (
        "COLOUR, from .env.example",
        "A_B, from .miyabi.toml",
        "`printf yes > made`, from .miyabi.toml",
    ):
        assert line in shown
    assert miyabi(repo, "prove", "--config", "none.toml", "--json").error["code"] == "FILE_NOT_FOUND"


@pytest.mark.slow
def test_a_step_that_was_found_counts_against_a_change_only_if_it_works_on_the_base(make_repo):
    ci = workflow({"run": "touch .env"}, {"run": "cp seed.txt .env"}, {"run": "python -m unittest"})
    files = ci | with_test_file(f"open('.env').close()\n{ONE_TEST}")
    assert Court(make_repo(files)).judge({"README.md": "Hello\n"}).proof == "checked"
    court = Court(make_repo(files | {"seed.txt": ""}, name="other"))
    assert not court.judge({"seed.txt": None}).passed


POSTGRES = {"db": {"image": "postgres:16", "env": {"POSTGRES_PASSWORD": "pw"}}}


def node_workspace(jobs, **scripts):
    files = {
        "package.json": '{"workspaces": ["apps/*"], "scripts": {"test": "yarn workspaces run test"}}',
        "yarn.lock": "",
        ".github/workflows/ci.yml": json.dumps({"jobs": jobs}),
    }
    for name, own in {"api": scripts, "web": {}, "journeys": {"test": "echo 'No tests here'"}}.items():
        manifest = {"name": f"@shop/{name}", "scripts": {"test": "vitest run", **own}}
        files |= {f"apps/{name}/package.json": json.dumps(manifest), f"apps/{name}/test/it.js": ""}
    return files


def surveyed(make_repo, files):
    court = Court(make_repo(files))
    found = survey_commit(court.gate, court.propose().base)
    suites = {
        test.suite: ([one.kind for one in needs.found.services], needs.variables)
        for test, needs, _ in found.tests
    }
    return suites, [sentence for sentence in found.left_out if "script" in sentence]


@pytest.mark.parametrize(
    "pick", ["yarn workspace @shop/{} test", "pnpm --filter {} test", "npm test -w apps/{}"]
)
def test_a_job_for_one_member_is_not_taken_for_anothers(make_repo, pick):
    jobs = {
        "api": {"services": POSTGRES, "steps": [{"run": pick.format("api"), "env": {"PART": "api"}}]},
        "web": {"steps": [{"run": pick.format("web"), "env": {"PART": "web"}}]},
    }
    suites, _ = surveyed(make_repo, node_workspace(jobs))
    assert suites == {"apps/api": (["postgres"], {"PART": "api"}), "apps/web": ([], {"PART": "web"})}


@pytest.mark.parametrize("script", ["test:integration", "test:e2e"])
def test_a_second_script_that_a_workflow_runs_with_services_is_a_suite_with_its_own(make_repo, script):
    jobs = {
        "slow": {"services": POSTGRES, "steps": [{"run": f"yarn {script}", "env": {"PART": "slow"}}]},
        "unit": {"steps": [{"run": "yarn test"}]},
    }
    files = node_workspace(jobs, **{script: "vitest run --config slow.ts", "test:watch": "vitest"})
    assert surveyed(make_repo, files) == (
        {
            "apps/api": ([], {}),
            "apps/web": ([], {}),
            f"apps/api ({script})": (["postgres"], {"PART": "slow"}),
        },
        [],
    )


@pytest.mark.parametrize(
    ("command", "services", "is_named"),
    [
        ("vitest run --config slow.ts", {}, True),
        ("vitest run --config slow.ts", POSTGRES | {"queue": {"image": "rabbitmq"}}, True),
        ("playwright test", POSTGRES, True),
        ("vitest run test/slow", POSTGRES, False),
    ],
    ids=["no services", "needs Docker", "needs a browser", "part of test"],
)
def test_any_other_second_script_is_named_as_left_out(make_repo, command, services, is_named):
    jobs = {"slow": {"services": services, "steps": [{"run": "yarn test:e2e"}]}}
    suites, left_out = surveyed(make_repo, node_workspace(jobs, **{"test:e2e": command}))
    assert list(suites) == ["apps/api", "apps/web"]
    assert left_out == ["The script `test:e2e` of apps/api is left out."] * is_named
