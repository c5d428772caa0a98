import pytest

from miyabi_agents.config import load_config
from miyabi_contract import MiyabiError

CLEAN = (
    'merge = "auto"\n\n[engine]\ncommand = ["./fix.sh"]\ntimeout = 60\n\n[deploy.staging]\ncommand = "./go"\n'
)


def load(folder, content):
    (folder / ".miyabi.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(folder)


@pytest.mark.parametrize("saved", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.rstrip()])
def test_a_file_as_editors_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)
    assert load(tmp_path, saved).engine.timeout == 60


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("[review]\natempts = 2", "`review.atempts`; the nearest real one is `review.attempts`"),
        ("[engin]\nname = 'claude'", "`engin`; the nearest real one is `engine`"),
        ("[engine]\nmerge = 'auto'", "`engine.merge`; the nearest real one is `merge`"),
        (
            "[deploy.live]\ncomand = 'x'",
            "`deploy.live.comand`; the nearest real one is `deploy.live.command`",
        ),
        ("[engine]\ncommand = './fix.sh'", "`engine.command`: Input should be a valid list"),
        ("[budget]\nper_day = nan", "`budget.per_day`"),
        ("[checks]\ntimeout = inf", "`checks.timeout`"),
        ("merge = auto", "not valid TOML: Invalid value (at line 1"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_file_gets_a_message_that_names_the_cause(tmp_path, content, says):
    with pytest.raises(MiyabiError) as caught:
        load(tmp_path, content)
    assert caught.value.code.name == "INVALID_CONFIG"
    assert says in caught.value.message


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("./ship.sh production", ["/ship.sh"]),
        ("npm ci && node 'ops/deploy.js'; bash ops/warm.bash", ["/ops/deploy.js", "/ops/warm.bash"]),
        ("fly deploy && rsync -a dist/ /srv/deploy.sh && node server.js", []),
    ],
)
def test_the_scripts_of_a_deployment_are_protected(tmp_path, command, scripts):
    (tmp_path / ".miyabi.toml").write_text(f'[deploy.live]\ncommand = "{command}"\n')
    assert load_config(tmp_path).review.protected == scripts
