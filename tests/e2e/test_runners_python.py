"""pytest and unittest behind tox, Django, xdist and coverage."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.runners import Project, statuses

pytestmark = pytest.mark.e2e
PACKAGES = [
    "django==5.2.20",
    "pytest==9.2.0",
    "pytest-cov==7.1.0",
    "pytest-xdist==3.9.0",
    "tblib==3.2.2",
    "tox==4.71.1",
]
TESTS = (
    "import unittest, lib\nclass A(unittest.TestCase):\n"
    "    def test_bad(self): self.fail()\n    def test_good(self): lib.a()\n"
    "class B(unittest.TestCase):\n    def test_other(self): pass\n"
)
FILES = {
    "lib.py": "def a(): pass\ndef b():\n    return 2\n",
    "test_a.py": TESTS,
    "settings.py": "SECRET_KEY = 'x'\n",
    "manage.py": "from django.core.management import execute_from_command_line\nexecute_from_command_line()\n",
    "tox.ini": "[testenv]\nskip_install = true\npass_env = HOME\nset_env = PYTHONPATH = .\n"
    "commands = python -m unittest -f\n",
}


@pytest.fixture(scope="session")
def programs_with_plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--python", folder, *PACKAGES], check=True)
    return folder / "bin"


@pytest.mark.parametrize(
    "command",
    [
        "tox -e py",
        "python manage.py test --settings settings --failfast",
        "python manage.py test --settings settings --failfast --parallel 2",
        "pytest -x -n 2 --cov=lib --cov-fail-under=100",
        "coverage run -m pytest -x && coverage report --fail-under=80",
        "uv run --no-project python -m unittest",
    ],
)
def test_wrapper(tmp_path, env, programs_with_plugins, command):
    project = Project(tmp_path, env).on_path(programs_with_plugins, Path(shutil.which("uv")).parent)
    project.write(FILES)
    report = project.run(command)
    by_name = {case.name: case.status for case in report.cases.values()}
    assert by_name == {"test_bad": "failed", "test_good": "passed", "test_other": "passed"}
    assert (len(report.cases), report.unfinished, project.code) == (3, False, 0)
    assert "miyabi_" not in project.output

    only = {key: case for key, case in report.cases.items() if case.name == "test_other"}
    assert (statuses(project.run(command, only)), project.code) == (dict.fromkeys(only, "passed"), 0)
