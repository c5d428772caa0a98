import re

import pytest
import yaml

from miyabi_agents.config import Config
from miyabi_cli.setup import workflow

SOURCE = "git+https://example.org/us/miyabi@v1"


def rendered(**settings):
    return yaml.safe_load(workflow.render(Config.model_validate(settings), SOURCE))


def secrets(job):
    return set(re.findall(r"secrets\.([A-Z_]+)", str(job)))


def test_the_workflow_holds_least_privilege_and_no_issue_text():
    text = workflow.render(Config(), SOURCE)
    document = yaml.safe_load(text)
    jobs = document["jobs"]
    assert (document["permissions"], document["env"]["MIYABI_SOURCE"]) == ({}, SOURCE)
    assert [name for name, level in jobs["plan"]["permissions"].items() if level == "write"] == ["issues"]
    assert secrets(jobs["plan"]) == set()
    assert jobs["run"]["concurrency"] == {"group": "miyabi-issue-${{ matrix.issue }}"}
    steps = [step for job in jobs.values() for step in job["steps"]]
    assert [step["with"]["persist-credentials"] for step in steps if "uses" in step] == [False] * 2
    assert not [step for step in steps if "${{" in step.get("run", "")]
    assert not re.search(r"github\.event\.(issue|comment|review)|\.(title|body|ref)\b|head_ref", text)


@pytest.mark.parametrize(
    ("engine", "package", "keys"),
    [
        ({}, "claude-code", {"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}),
        ({"name": "codex"}, "@openai/codex", {"CODEX_API_KEY"}),
        ({"name": "acp"}, "gemini-cli", {"GEMINI_API_KEY"}),
        ({"name": "acp", "command": ["other"], "env": ["OTHER_KEY"]}, None, {"OTHER_KEY"}),
        ({"command": ["./fix.sh"], "env": ["GITHUB_TOKEN", "no }} name"]}, None, set()),
        ({"command": ["./fix.sh"], "review": {"name": "codex"}}, "@openai/codex", {"CODEX_API_KEY"}),
    ],
)
def test_a_runner_gets_the_configured_engine_and_only_its_keys(engine, package, keys):
    jobs = rendered(engine=engine)["jobs"]
    assert secrets(jobs["run"]) == keys | {"MIYABI_TOKEN"}
    assert package in str(jobs["run"]) if package else "npm install" not in str(jobs["run"])


def test_checks_and_automatic_deployments_get_their_tools_and_secrets():
    deploy = {
        "staging": {"command": "x", "automatic": True, "env": ["STAGING_KEY"]},
        "production": {"command": "x", "env": ["PRODUCTION_KEY"]},
    }
    run = rendered(engine={"command": ["x"]}, checks={"test": "uv run pytest", "env": ["DB"]}, deploy=deploy)
    assert secrets(run) == {"MIYABI_TOKEN", "DB", "STAGING_KEY"}
    assert "pipx install uv" in str(run)
