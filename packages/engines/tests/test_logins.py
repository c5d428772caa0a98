import json
import time
from pathlib import Path

import pytest

from miyabi_engines import EngineSettings
from miyabi_engines.lending import lent
from miyabi_engines.logins import CLAUDE, GEMINI
from support.engines import runner_for
from support.repos import Repo

STORED = {"access_token": "one", "refresh_token": "first", "type": "authorized_user"}


@pytest.fixture
def original(env):
    settings = {"security": {"auth": {"selectedType": "vertex-ai"}}, "mcpServers": {"mine": {}}}
    files = {".gemini/oauth_creds.json": json.dumps(STORED), ".gemini/settings.json": json.dumps(settings)}
    Repo(env["HOME"], env).write(files)
    return Path(env["HOME"], ".gemini", "oauth_creds.json")


def copy_in(needs):
    return Path(needs.set_env["GEMINI_CLI_HOME"], ".gemini", "oauth_creds.json")


def wait_for(file, text):
    while text not in file.read_text():
        time.sleep(0.02)


def test_a_renewal_reaches_the_operator_and_a_parallel_engine_while_they_run(original, env, tmp_path):
    runner = runner_for(tmp_path, env)
    with lent(GEMINI, runner, EngineSettings()) as one, lent(GEMINI, runner, EngineSettings()) as other:
        copy_in(one).write_text(
            json.dumps({"refresh_token": "second", "type": "external_account", "url": "x"})
        )
        wait_for(copy_in(other), "second")
    assert json.loads(original.read_text()) == STORED | {"refresh_token": "second"}
    assert not copy_in(one).exists()


@pytest.mark.parametrize("left", ["", "[]", '{"access_token": ""}', '{"access_token": {"a": 1}}', None])
def test_a_spoiled_or_linked_copy_changes_nothing(original, env, tmp_path, left):
    (tmp_path / "other.json").write_text('{"access_token": "decoy"}')
    with lent(GEMINI, runner_for(tmp_path, env), EngineSettings()) as needs:
        copy_in(needs).unlink()
        if left is None:
            copy_in(needs).symlink_to(tmp_path / "other.json")
        else:
            copy_in(needs).write_text(left)
    assert original.read_text() == json.dumps(STORED)


def test_gemini_keeps_its_way_of_logging_in_but_not_its_servers(original, env, tmp_path):
    with lent(GEMINI, runner_for(tmp_path, env), EngineSettings()) as needs:
        settings = json.loads(copy_in(needs).with_name("settings.json").read_text())
    assert settings["security"]["auth"] == {"selectedType": "vertex-ai"}
    assert "mcpServers" not in settings


@pytest.mark.parametrize(
    ("login", "variables", "host"),
    [
        (CLAUDE, "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=eu", "aiplatform.eu.rep.googleapis.com"),
        (
            CLAUDE,
            "CLAUDE_CODE_USE_VERTEX=1 VERTEX_REGION_CLAUDE_4_5_SONNET=us",
            "aiplatform.us.rep.googleapis.com",
        ),
        (
            GEMINI,
            "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_LOCATION=us",
            "aiplatform.us.rep.googleapis.com",
        ),
        (CLAUDE, "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD=1 GOOGLE_CLOUD_PROJECT=p", "claude.googleapis.com"),
        (CLAUDE, "CLAUDE_CODE_USE_MANTLE=1 AWS_REGION=eu-west-1", "bedrock-mantle.eu-west-1.api.aws"),
        (CLAUDE, "CLAUDE_CODE_USE_MANTLE=1 CLAUDE_CODE_USE_BEDROCK=1", "bedrock-mantle.us-east-1.api.aws"),
        (
            CLAUDE,
            "CLAUDE_CODE_USE_ANTHROPIC_AWS=1 AWS_REGION=us-west-2",
            "aws-external-anthropic.us-west-2.api.aws",
        ),
    ],
)
def test_a_clouds_host_is_listed_and_its_variables_are_passed(env, tmp_path, login, variables, host):
    given = dict(pair.split("=") for pair in variables.split())
    runner = runner_for(tmp_path, env | given)
    with lent(login, runner, EngineSettings()) as needs:
        assert host in [one.name for one in needs.hosts]
        assert given.items() <= runner.env_for(needs.pass_env).items()
