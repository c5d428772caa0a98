import pytest

from support.repos import Repo


@pytest.fixture
def root(tmp_path, env):
    """The operator's checkout."""
    (tmp_path / "root").mkdir()
    return Repo(tmp_path / "root", env)


@pytest.fixture
def work(tmp_path, env):
    (tmp_path / "work").mkdir()
    return Repo(tmp_path / "work", env)
