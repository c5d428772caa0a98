"""What is fetched before a check. `test_listed.py` runs the real tools."""

import pytest

from miyabi_gate import Check
from miyabi_gate.running.prefetch import fetches
from support.repos import Repo


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("CI=1 uv run --extra test -m pytest -q", [(".", "uv run --extra test python -V")]),
        ("uvx --from 'ruff>=1' ruff check > out", [(".", "uv tool run --from 'ruff>=1' ruff --version")]),
        ("python -m tox -e py -- -x", [(".", "python -m tox -e py --notest")]),
        ("cd web && npx jest; npx -p a b", [("web", "npx --yes -p a -c :")]),
        ("make test\ncd web\ncargo test", [(".", "go mod download")]),
        ("uv run --no-sync pytest | echo 'npx tool", []),
    ],
)
def test_only_what_a_runner_would_download_is_fetched(tmp_path, command, expected):
    Repo(tmp_path, {}).write({"go.sum": "", "node_modules/.bin/jest": ""})
    found = fetches(Check("test", command, "Makefile"), tmp_path)
    assert [(fetch.folder, fetch.command) for fetch in found] == expected
