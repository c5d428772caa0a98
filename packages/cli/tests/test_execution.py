"""What `doctor` says of the sandbox, in real bubblewrap."""

import pytest

from support.cli import miyabi

pytestmark = pytest.mark.e2e


def test_an_existing_configuration_keeps_its_network_and_doctor_recommends_the_line(make_repo):
    config = 'forge = "local"\n[engine]\ncommand = ["true"]\n[sandbox]\n'
    repo = make_repo({".miyabi.toml": config})

    def sandbox():
        return next(check for check in miyabi(repo, "doctor").data["checks"] if check["name"] == "sandbox")

    miyabi(repo, "install", "--yes")
    assert (repo.path / ".miyabi.toml").read_text() == config
    assert 'network = "listed"' in sandbox()["fix"]
    repo.write({".miyabi.toml": f'{config}network = "listed"\nhosts = ["db.test"]\nmemory = "4G"\n'})
    listed = sandbox()
    assert (listed["status"], "4G" in listed["message"], "db.test" in listed["message"]) == ("ok", True, True)
    repo.write({".miyabi.toml": f'{config}network = "listed"\nmode = "off"\n'})
    assert "unconfined" in sandbox()["message"]
