"""Discovered commands, run for real against the registries, with an empty home folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from miyabi_discover import find_toolchain
from support.repos import Repo

pytestmark = [pytest.mark.e2e, pytest.mark.timeout(300)]

CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE")
CACHES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "npm_config_cache", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR")
PROJECT = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.10"\n'
NEEDS_SIX = 'dependencies = ["six"]\n'
PYTHON_TEST = """import unittest
import six

class Test(unittest.TestCase):
    def test_it(self):
        print("imported", six.__name__)
"""
NODE_TEST = "require('node:test')('it', () => console.log('imported', require('ms')(1000), process.version))"


def python_project(manager):
    manifests = {
        "pip": {"tox.ini": "[testenv]\ndeps = -r needs.txt", "needs.txt": "six"},
        # The tests need what only hatch names, which takes a second install.
        "uv": {"pyproject.toml": f"{PROJECT}[tool.uv]\n[tool.hatch.envs.default]\n{NEEDS_SIX}"},
        "poetry": {"pyproject.toml": f"{PROJECT}{NEEDS_SIX}[tool.poetry]\npackage-mode = false"},
        "pdm": {
            "pyproject.toml": f"{PROJECT}[tool.pdm]\ndistribution = false\ndev-dependencies.test = ['six']"
        },
    }
    return {"test_it.py": PYTHON_TEST, **manifests[manager]}


def node_project(manager, **fields):
    """Its test script calls the package manager again, and has a step that is only lint."""
    name = manager.partition("@")[0]
    scripts = {"test": f"{name} run lint && node it.test.js && {name} run again", "lint": "exit 1"}
    scripts["again"] = f"{name} --version"
    manifest = {"name": "calc", "dependencies": {"ms": "2.1.3"}, "scripts": scripts, **fields}
    return {"package.json": json.dumps(manifest), "it.test.js": NODE_TEST}


def node_workspace():
    """`app` imports what `core` builds."""
    core = {"name": "core", "main": "dist.js", "scripts": {"build": "cp source.js dist.js"}}
    app = {"name": "app", "dependencies": {"core": "workspace:*"}, "scripts": {"test": "node it.test.js"}}
    return {
        "package.json": json.dumps({"packageManager": "pnpm@10.14.0"}),
        "pnpm-workspace.yaml": "packages: [packages/*]",
        "packages/core/package.json": json.dumps(core),
        "packages/core/source.js": "module.exports = 'core'",
        "packages/app/package.json": json.dumps(app),
        "packages/app/it.test.js": "console.log('imported', require('core'))",
    }


def uv_workspace():
    return {
        "pyproject.toml": f"{PROJECT}[tool.uv.workspace]\nmembers = ['packages/*']",
        "packages/app/pyproject.toml": PROJECT.replace("calc", "app") + NEEDS_SIX,
        "packages/app/test_it.py": PYTHON_TEST,
    }


def run_suites(root, env):
    """Every set-up, then every test command, up to the first that fails. Returns (passed, output)."""
    suites, output = find_toolchain(root).suites, ""
    steps = [(one, one.setup) for one in suites if one.setup] + [
        (one, one.test) for one in suites if one.test
    ]
    for suite, found in steps:
        path = os.pathsep.join([*(str(root / name) for name in suite.bin), env["PATH"]])
        done = subprocess.run(
            ["sh", "-c", found.command],
            cwd=root / suite.dir,
            env=env | {"PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        output += done.stdout
        if done.returncode:
            return False, output
    return True, output


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Python and Node with npm, and the caches that outlive a run."""
    folder = tmp_path_factory.mktemp("machine")
    for name in ("node", "npm", "npx"):
        (folder / name).symlink_to(shutil.which(name))
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    env = {name: os.environ[name] for name in CERTIFICATES if name in os.environ}
    return (
        env
        | {name: str(folder / name) for name in CACHES}
        | {"PATH": f"{folder}:/usr/bin:/bin", "CI": "true"}
    )


@pytest.fixture
def run(tmp_path, machine):
    own, root = tmp_path / "users-own", tmp_path / "project"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    before = set(own.rglob("*"))

    def run(files):
        Repo(root, {}).write(files)
        (tmp_path / "home").mkdir(exist_ok=True)
        result = run_suites(root, machine | {"HOME": str(tmp_path / "home"), "VIRTUAL_ENV": str(own)})
        assert set(own.rglob("*")) == before
        return result

    return run


@pytest.mark.parametrize("manager", ["pip", "uv", "poetry", "pdm"])
def test_a_python_project_imports_its_dependency(run, manager):
    passed, output = run(python_project(manager))
    assert passed, output
    assert "imported six" in output


@pytest.mark.parametrize(
    "manager", ["npm@10.9.2", "pnpm@10.14.0", "yarn@1.22.22", "yarn@4.9.2", "bun@1.2.19"]
)
def test_a_node_project_gets_its_pinned_manager(run, manager):
    passed, output = run(node_project(manager, packageManager=manager))
    assert passed, output
    assert "imported" in output
    assert manager.partition("@")[2] in output.partition("imported")[2]


@pytest.mark.parametrize("manager", ["pnpm@8.15.9", "yarn@4.9.2"])
def test_a_lock_file_gets_a_manager_that_reads_it(run, manager, tmp_path):
    assert run(node_project(manager, packageManager=manager))[0]
    shutil.rmtree(tmp_path / "project/.miyabi-tools")
    shutil.rmtree(tmp_path / "project/node_modules", ignore_errors=True)
    passed, output = run(node_project(manager))
    assert passed, output
    assert f"\n{manager.partition('@')[2][:2]}" in output.partition("imported")[2]


def test_the_pinned_node_runs_the_tests(run):
    passed, output = run(node_project("npm") | {".nvmrc": "v18.20.4\r\n"})
    assert passed, output
    assert " v18." in output.partition("imported")[2]


@pytest.mark.parametrize("project", [node_workspace, uv_workspace])
def test_a_workspace_member_runs_in_the_roots_set_up(run, project):
    passed, output = run(project())
    assert passed, output
    assert "imported" in output


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (node_project("npm") | {".nvmrc": "99"}, "node 99, which .nvmrc"),
        (node_project("pnpm", packageManager="pnpm@1.99.0"), "pnpm 1.99.0, which package.json"),
        (python_project("pip") | {".python-version": "3.99"}, "python 3.99, which .python-version"),
    ],
    ids=["node", "pnpm", "python"],
)
def test_a_version_that_cannot_be_had_is_named(run, files, line):
    passed, output = run(files)
    assert (passed, output.splitlines()[-1]) == (False, f"Could not get {line} asks for.")
