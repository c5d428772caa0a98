import json
import subprocess
import sys

import pytest

from miyabi_discover import find_toolchain
from support.cli import miyabi
from support.repos import Repo

VENV = 'PATH="$PWD/.venv/bin:$PATH" python'
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install"
PLAIN_TEST = "def test_it():\n    assert True\n"
UNIT_TEST = "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.ONE, 1)\n"  # noqa: E501
PROJECT = '[project]\nname = "calc"\nversion = "1"\n'
BUILT = '[build-system]\nrequires = ["hatchling"]\n'


@pytest.fixture
def find(tmp_path):
    def run(files):
        Repo(tmp_path, {}).write(files)
        return find_toolchain(tmp_path)

    return run


def commands(chain):
    return [found and found.command for found in (chain.setup, chain.test, chain.lint, chain.types)]


def package(**fields):
    return json.dumps({"devDependencies": {"vitest": "1"}, "scripts": {"test": "vitest"}, **fields})


def test_an_empty_folder_has_no_commands(find):
    chain = find({"README.md": "Hello"})
    assert (chain.ecosystems, commands(chain)) == ((), [None] * 4)


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "ONE = 1", "test_calc.py": UNIT_TEST},
        {"calc.py": "ONE = 1", "calc_test.py": UNIT_TEST},
        {"calc.py": "ONE = 1", "test.py": UNIT_TEST},
        {"calc.py": "ONE = 1", "test.py": "import calc\n" + PLAIN_TEST},
        {"calc.py": "ONE = 1", "tests/test_calc.py": UNIT_TEST},
        {"calc.py": "ONE = 1", "tests/__init__.py": "", "tests/test_calc.py": UNIT_TEST},
        {"src/calc/__init__.py": "ONE = 1", "tests/unit/test_calc.py": UNIT_TEST, "pyproject.toml": PROJECT},
        {"calc.py": "ONE = 1", "tests/test_calc.py": "import calc\n" + PLAIN_TEST},
    ],
)
def test_a_project_with_nothing_to_install_gets_a_command_that_runs_its_test(find, files, tmp_path, env):
    chain = find(files)
    assert chain.setup is None
    ran = subprocess.run(
        chain.test.command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0
    assert "Ran 1 test" in ran.stderr or "1 passed" in ran.stdout


@pytest.mark.parametrize(
    ("files", "setup", "source"),
    [
        ({"requirements.txt": "attrs"}, f"{PIP} -r requirements.txt pytest", "requirements.txt"),
        (
            {
                "requirements.txt": "attrs",
                "requirements-dev.txt": "pytest",
                "requirements-docs.txt": "sphinx",
            },
            f"{PIP} -r requirements-dev.txt -r requirements.txt",
            "requirements-dev.txt",
        ),
        (
            {
                "pyproject.toml": f'{BUILT}{PROJECT}[project.optional-dependencies]\nci = ["pytest"]\ndocs = ["x"]'
            },
            f"{PIP} -e '.[ci]'",
            "pyproject.toml",
        ),
        (
            {"pyproject.toml": PROJECT + "dependencies = [\"attrs>=1; python_version>'3'\"]"},
            f"""{PIP} 'attrs>=1; python_version>'"'"'3'"'"'' pytest""",
            "pyproject.toml",
        ),
        (
            {
                "pyproject.toml": f"{BUILT}{PROJECT}[dependency-groups]\nbase = ['pytest>=8']\n"
                "dev = [{include-group = 'base'}, {include-group = 'dev'}]"
            },
            f"{PIP} -e . 'pytest>=8'",
            "pyproject.toml",
        ),
        ({"setup.py": "setup(extras_require={'test': ['mock']})"}, f"{PIP} -e '.[test]' pytest", "setup.py"),
        (
            {"setup.py": "", "setup.cfg": "[options]\ninstall_requires = attrs", "pyproject.toml": BUILT},
            f"{PIP} -e . pytest",
            "setup.py",
        ),
        (
            {
                "uv.lock": "",
                "pyproject.toml": f"{PROJECT}[dependency-groups]\ntest = ['pytest']\ndocs = ['x']",
            },
            "uv sync --frozen --group test",
            "uv.lock",
        ),
        (
            {"uv.lock": "", "pyproject.toml": PROJECT},
            "uv sync --frozen && uv pip install --python .venv pytest",
            "uv.lock",
        ),
        (
            {"poetry.lock": "", "pyproject.toml": "[tool.poetry.group.test.dependencies]\npytest = '*'"},
            'python3 -m venv .venv && VIRTUAL_ENV="$PWD/.venv" POETRY_VIRTUALENVS_IN_PROJECT=true'
            " poetry install --no-interaction --with test",
            "poetry.lock",
        ),
        (
            {"pdm.lock": "", "pyproject.toml": "[tool.pdm.dev-dependencies]\ntest = ['pytest']"},
            "python3 -m venv .venv && PDM_PYTHON=.venv/bin/python pdm install --group test",
            "pdm.lock",
        ),
    ],
)
def test_python_set_up_stays_in_the_checkout_and_brings_the_test_dependencies(find, files, setup, source):
    chain = find({**files, "tests/test_it.py": PLAIN_TEST})
    assert commands(chain) == [setup, f"{VENV} -m pytest", None, None]
    assert chain.setup.source == source
    assert set(chain.lockfiles) == set(files)


@pytest.mark.parametrize(
    ("files", "lint", "types"),
    [
        ({"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nfiles = ['a']"}, "ruff check .", "mypy"),
        ({"setup.cfg": "[flake8]\n[mypy]\n"}, "flake8 --extend-exclude=.venv,.miyabi-tools", "mypy ."),
        ({"ruff.toml": "", "pyrightconfig.json": "{}"}, "ruff check .", "pyright"),
        ({"pyproject.toml": "[tool.ruff]\nfix = true\n"}, "ruff check --no-fix .", None),
        (
            {
                "pyproject.toml": "[tool.ruff]\n[tool.mypy]\n",
                ".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{id: flake8}]}]",
                "Makefile": "lint:\n\t@poetry run ruff check --output-format github app && \\\n\tmypy app\n",
            },
            "ruff check app",
            "mypy app",
        ),
        ({"pyproject.toml": PROJECT}, None, None),
    ],
)
def test_linters_and_type_checkers_run_only_where_configured(find, files, lint, types):
    assert commands(find(files))[2:] == [lint, types]


def test_the_set_up_starts_pyright_once_since_that_downloads_it(find):
    chain = find({"pyrightconfig.json": "{}", "requirements.txt": "six\n"})
    assert chain.setup.command.endswith(" pyright && (.venv/bin/python -m pyright --version || true)")
    assert chain.types.command == f"PYRIGHT_PYTHON_IGNORE_WARNINGS=1 {VENV} -m pyright"


HOOKS = """
repos:
- {repo: https://example.invalid/ruff-pre-commit, rev: v0.5.1, hooks: [{id: ruff-check}]}
- {repo: https://example.invalid/mirrors-mypy, rev: v1.2.3, hooks: [{id: mypy, exclude: ^docs/}]}
"""
AS_THE_HOOK = " --ignore-missing-imports --scripts-are-modules --no-site-packages --exclude '^docs/'"


@pytest.mark.parametrize(
    ("files", "pins", "flags"),
    [
        ({"requirements-dev.txt": "pytest\n"}, "ruff==0.5.1 mypy==1.2.3", AS_THE_HOOK),
        ({"requirements-dev.txt": "ruff\nmypy>=1.9\n"}, "ruff==0.5.1", ""),
        (
            {
                "requirements.txt": "six\n",
                "tox.ini": "[testenv:a]\ndeps = mypy==1.8\ncommands = mypy {posargs: -v .}",
            },
            "ruff==0.5.1 mypy==1.8",
            " -v",
        ),
    ],
)
def test_checkers_have_the_version_and_the_flags_that_the_project_runs_them_with(find, files, pins, flags):
    chain = find({".pre-commit-config.yaml": HOOKS, "ruff.toml": "", "mypy.ini": "[mypy]\n", **files})
    assert f"pip install {pins} || " in chain.setup.command
    assert chain.types.command == f"{VENV} -m mypy{flags} ."


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({}, "npm install --no-package-lock --no-audit --no-fund", "npm test"),
        ({"package-lock.json": ""}, "npm ci --no-audit --no-fund", "npm test"),
        ({"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm run test"),
        ({"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn run test"),
        (
            {"yarn.lock": "", "package.json": package(packageManager="yarn@4.1.0")},
            "yarn install --immutable",
            "yarn run test",
        ),
        ({"bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
        ({"package.json": "\ufeff" + package(devDependencies={})}, None, "npm test"),
        (
            {"package.json": json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})},
            None,
            None,
        ),
        ({"package.json": "{broken"}, None, None),
    ],
)
def test_node_uses_the_projects_own_package_manager(find, files, setup, test):
    assert commands(find({"package.json": package(), **files}))[:2] == [setup, test]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"runtests.py": "import django"}, "runtests.py"),
        ({"tests/run_tests.py": "import unittest"}, "tests/run_tests.py"),
        ({"tests/settings.py": "INSTALLED_APPS = []"}, "-m django test --settings=tests.settings"),
    ],
)
def test_a_projects_own_way_to_start_unittest_is_taken(find, files, words):
    assert find({"tests/test_calc.py": UNIT_TEST} | files).test.command == f"python3 {words}"


@pytest.mark.parametrize(("needed", "words"), [("pytest", "manage.py test"), ("pytest-django", "-m pytest")])
def test_django_runs_its_own_tests_unless_pytest_is_able_to(find, needed, words):
    files = {
        "manage.py": "import django",
        "blog/tests.py": UNIT_TEST,
        "requirements.txt": f"django\n{needed}",
    }
    assert find(files).test.command.endswith(f"python {words}")


def test_src_is_added_to_the_search_path_and_does_not_replace_it(find):
    found = find({"requirements.txt": "pytest", "src/calc.py": "", "tests/test_calc.py": UNIT_TEST})
    command = found.test.command.replace("python -m pytest", "printenv PYTHONPATH")
    assert subprocess.check_output(["sh", "-c", f"export PYTHONPATH=/hooks; {command}"]) == b"src:/hooks\n"


@pytest.mark.parametrize(
    ("imported", "test"),
    [
        ("calc", "npm run build && npm test"),
        ("../dist/a.js", "npm run build && npm test"),
        ("../src", "npm test"),
    ],
)
def test_tests_that_import_the_built_package_get_it_built(find, imported, test):
    manifest = package(name="calc", main="dist/a.js", scripts={"build": "tsup", "test": "jest"})
    [suite] = find({"package.json": manifest, "test/a.test.js": f"import a from '{imported}'"}).suites
    assert suite.test.command == test


def test_workspace_members_decide_set_up_too(find):
    chain = find({"package.json": package(workspaces=["apps/*", "../x"]), "apps/web/package.json": "{}"})
    assert chain.lockfiles == ("apps/web/package.json", "package.json")


def test_go_and_rust_are_joined(find):
    chain = find(
        {"go.mod": "module x\n", "Cargo.toml": "[workspace]\n[workspace.lints.clippy]\nall = 'deny'"}
    )
    assert chain.ecosystems == ("go", "rust")
    assert chain.test.command == "go test ./... && cargo test --workspace --no-fail-fast"
    assert chain.test.source == "go.mod, Cargo.toml"
    assert chain.lint.command == "go vet ./... && cargo clippy --workspace --all-targets"


def test_make_supplies_only_what_is_lacking(find):
    chain = find(
        {"Makefile": "types := 1\n.PHONY: test\ntest lint: build\n\ttrue\n", "test_a.py": PLAIN_TEST}
    )
    assert commands(chain) == [None, "python3 -m pytest", "make lint", None]


def test_a_manifest_without_checks_costs_no_install(find):
    assert find({"package.json": package(scripts={}), "test_a.py": PLAIN_TEST}).setup is None


def test_the_command_reads_the_root_from_a_subfolder_despite_a_broken_configuration(make_repo):
    repo = make_repo({"go.mod": "module x", "cmd/main.go": "", ".miyabi.toml": "[broken"})
    assert miyabi(repo, "-C", "cmd", "discover").data["test"] == {
        "command": "go test ./...",
        "source": "go.mod",
    }
    assert "go test ./...  (from go.mod)" in miyabi(repo, "discover", "--format", "pretty").stdout


def test_the_toolchain_and_flows_do_not_import_a_parser():
    script = "import sys; from miyabi_discover import find_toolchain, read_flows; print('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
