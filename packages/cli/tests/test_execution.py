"""What `doctor` says of the sandbox, in real bubblewrap."""

import pytest

from support.cli import miyabi

pytestmark = pytest.mark.e2e


def test_the_network_is_listed_unless_it_is_opened_and_doctor_says_which(make_repo):
    config = 'forge = "local"\n[engine]\ncommand = ["true"]\n[sandbox]\n'
    repo = make_repo({".miyabi.toml": config})

    def sandbox():
        return next(check for check in miyabi(repo, "doctor").data["checks"] if check["name"] == "sandbox")

    miyabi(repo, "install", "--yes")
    assert (repo.path / ".miyabi.toml").read_text() == config
    assert "checks reach no host" in sandbox()["message"]
    repo.write({".miyabi.toml": f'{config}network = "open"\n'})
    assert "Remove sandbox.network" in sandbox()["fix"]
    repo.write({".miyabi.toml": f'{config}hosts = ["db.test"]\nmemory = "4G"\n'})
    listed = sandbox()
    assert (listed["status"], "4G" in listed["message"], "db.test" in listed["message"]) == ("ok", True, True)
    repo.write({".miyabi.toml": f'{config}mode = "off"\n'})
    assert "unconfined" in sandbox()["message"]
