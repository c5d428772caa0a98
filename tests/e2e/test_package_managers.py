"""Discovered commands, run for real by the gate against the registries, with an empty home folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from miyabi_contract import MiyabiError
from miyabi_gate import check_commit, prepare
from miyabi_workspace import Access
from support.judging import Court
from support.repos import Repo

pytestmark = [pytest.mark.e2e, pytest.mark.timeout(300)]

CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE")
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


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Python, and Node with npm."""
    folder = tmp_path_factory.mktemp("machine")
    for name in ("node", "npm", "npx"):
        (folder / name).symlink_to(shutil.which(name))
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    return {name: os.environ[name] for name in CERTIFICATES if name in os.environ} | {
        "PATH": f"{folder}:/usr/bin:/bin"
    }


@pytest.fixture
def run(tmp_path, env, machine):
    """The tests as the gate runs them on a later day, when only what it kept of the set-up is left."""
    own = tmp_path / "users-own"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    before = set(own.rglob("*"))
    repo = Repo.create(tmp_path / "project", env | machine | {"VIRTUAL_ENV": str(own)}, {"README.md": ""})

    def run(files):
        commit = repo.commit(files)
        # The sandbox would hide a write to the user's environment.
        mode = "off" if "test_it.py" in files else "required"
        court = Court(repo, checks={"lint": ""}, sandbox={"mode": mode})
        court.gate.mirror.fetch("refs/heads/main")
        try:
            with prepare(court.gate, commit, commit) as prepared:
                if "test_it.py" in files:
                    # An engine is told to run plain `python`.
                    engine = prepared.runner.run(
                        ["sh", "-c", "python -c 'import six'"], Access(prepared.path), timeout=60
                    )
                    run.engine_has_dependencies = engine.ok
                run.locks = {
                    path.name: path.read_text()
                    for path in prepared.path.glob("*lock*")
                    if path.suffix != ".lockb"
                }
        except MiyabiError as error:
            return False, error.message
        court.steps.clear()
        results = check_commit(court.gate, commit)
        assert set(own.rglob("*")) == before
        assert not [step for step in court.steps if "setup" in step]
        return all(result.passed for result in results), "".join(result.output for result in results)

    return run


@pytest.mark.parametrize("manager", ["pip", "uv", "poetry", "pdm"])
def test_a_python_project_imports_its_dependency(run, manager):
    passed, output = run(python_project(manager))
    assert passed, output
    assert ("imported six" in output, run.engine_has_dependencies) == (True, True)


@pytest.mark.parametrize(
    "manager", ["npm@10.9.2", "pnpm@10.14.0", "yarn@1.22.22", "yarn@4.9.2", "bun@1.2.19"]
)
def test_a_node_project_gets_its_pinned_manager(run, manager):
    passed, output = run(node_project(manager, packageManager=manager))
    assert passed, output
    assert "imported" in output
    assert manager.partition("@")[2] in output.partition("imported")[2]


@pytest.mark.parametrize("manager", ["pnpm@8.15.9", "yarn@4.9.2"])
def test_a_lock_file_gets_a_manager_that_reads_it(run, manager):
    assert run(node_project(manager, packageManager=manager))[0]
    passed, output = run(node_project(manager) | run.locks)
    assert passed, output
    assert f"\n{manager.partition('@')[2][:2]}" in output.partition("imported")[2]


def test_the_pinned_node_runs_the_tests(run):
    passed, output = run(node_project("npm") | {".nvmrc": "v18.20.4\r\n"})
    assert passed, output
    assert " v18." in output.partition("imported")[2]


@pytest.mark.parametrize(
    ("engine", "release"), [("20.11.1", "20.11.1"), ("~20.10.0", "20.10."), ("^20.19", "20.")]
)
def test_yarn_gets_a_node_that_engines_allows(run, engine, release):
    passed, output = run(
        node_project("yarn", packageManager="yarn@1.22.22", engines={"node": engine}) | {".nvmrc": "20"}
    )
    assert passed, output
    assert f" v{release}" in output.partition("imported")[2]


def test_yarn_1_finds_node_gyp_with_a_node_that_was_fetched(run):
    files = node_project("yarn", packageManager="yarn@1.22.22", engines={"node": "20.11.1"})
    manifest = json.loads(files["package.json"]) | {"scripts": {"test": "command -v node-gyp"}}
    passed, output = run(files | {"package.json": json.dumps(manifest)})
    assert (passed, "node-20.11.1/node_modules/.bin/node-gyp" in output) == (True, True), output


def test_lines_and_calls_of_es_modules_are_seen_on_a_node_before_20_16(tmp_path, env, machine):
    manifest = {"type": "module", "engines": {"node": "20.11.1"}, "scripts": {"test": "node --test"}}
    code = "export function half(n) {{\n  return n {};\n}}\n".format
    test = (
        "import test from 'node:test'; import assert from 'node:assert'; import { half } from './half.js';\n"
        "test('two', () => { assert.equal(half(2), 1); });\n"
    )
    files = {"package.json": json.dumps(manifest), "half.js": code("- 1"), "half.test.js": test}
    court = Court(Repo.create(tmp_path / "project", env | machine, files))
    more = "test('eight', () => { assert.equal(half(8), 4); });\n"
    verdict = court.judge({"half.js": code("/ 2"), "half.test.js": test + more})
    assert verdict.coverage
    assert not {"lines", "behaviour"} & {one.what for one in verdict.not_seen}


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
    assert not passed
    assert f"Could not get {line} asks for" in output
