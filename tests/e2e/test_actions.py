"""The workflow that `install` writes: linted by actionlint, and run by act against the fake GitHub."""

import json
import subprocess

import pytest

from miyabi_agents.config import Config
from miyabi_cli.setup import workflow
from miyabi_github import Label
from miyabi_github.labels import TRIGGER, state_of, values
from support import notes_project
from support.cli import miyabi
from support.clock import FakeClock
from support.fake_github import ACTIONS
from support.forges import OUTSIDER, OWNER, hub_fixture
from support.tools import tool

pytestmark = pytest.mark.e2e

make_hub = hub_fixture("github")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"workflow": {"runs_on": ["macos-latest"]}, "sandbox": {"tool": "srt"}},
        {
            "engine": {"name": "codex", "review": {"name": "acp"}},
            "checks": {"test": "uv run pytest", "env": ["DB"]},
        },
        {
            "engine": {"command": ["./fix.sh"]},
            "sandbox": {"mode": "off"},
            "workflow": {"source": "git+https://h/m", "private_source": True, "transcripts": True},
        },
    ],
)
def test_actionlint_passes(settings, make_repo):
    config = Config.model_validate(settings)
    files = {
        "package.json": '{"packageManager": "pnpm@9.1.0", "scripts": {"test": "node --test"}}',
        ".nvmrc": "22",
    }
    files |= {"go.mod": "module a\ngo 1.22\n", "pyproject.toml": '[project]\nrequires-python = ">=3.12"\n'}
    text = workflow.render(config, config.workflow.source, make_repo(files).path)
    done = subprocess.run([tool("actionlint"), "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def act(hub, event, payload):
    """Host mode, offline. Miyabi is on the runner's PATH already, so the workflow downloads nothing."""
    runner = hub.clone()
    runner.git("config", "--unset", "http.extraHeader")
    path = runner.path.with_name("event.json")
    path.write_text(
        json.dumps({"repository": {"default_branch": hub.branch}, "sender": {"type": "User"}, **payload})
    )
    variables = {
        "GITHUB_API_URL": hub.api_url,
        "GITHUB_SERVER_URL": hub.fake.url,
        "GITHUB_REPOSITORY": f"{OWNER}/{hub.name}",
    }
    argv = [
        *(tool("act"), event, "--eventpath", path, "--platform", "ubuntu-latest=-self-hosted"),
        *("--action-offline-mode", "--no-cache-server", "--secret", "GITHUB_TOKEN"),
        *(
            "--cache-server-addr",
            "127.0.0.1",
            "--artifact-server-addr",
            "127.0.0.1",
            "--container-daemon-socket",
            "-",
        ),
        *(f"--env={name}={value}" for name, value in variables.items()),
    ]
    env = {**hub.env, "GITHUB_TOKEN": hub.fake.token(ACTIONS), "ACT_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(
        argv, cwd=runner.path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


def test_act_takes_several_issues_to_pull_requests(make_hub):
    # The engine does nothing for the fourth issue, which therefore ends blocked.
    script = notes_project.FILES["write.sh"].replace("\n", '\n[ "$MIYABI_ISSUE" = 4 ] && exit\n', 1)
    hub = make_hub({**notes_project.FILES, "write.sh": script, ".miyabi.toml": notes_project.SETTINGS})
    hub.owner.ensure_labels([Label(name="📥 state:pending")])
    assert miyabi(hub.repo, "install", clock=FakeClock()).code == 0
    hub.repo.commit({})
    hub.repo.git("push", "--quiet")
    for number in range(1, 5):
        hub.owner.create_issue(f"Write the notes, part {number}", "", [TRIGGER])
    strangers = hub.outsider.create_issue(
        "Crash on start $(touch owned)", "It fails with an error.", []
    ).number

    act(hub, "issues", {"action": "opened", "issue": {"number": strangers, "user": {"login": OUTSIDER}}})

    assert sorted(pull.branch for pull in hub.owner.pull_requests()) == [
        f"miyabi/issue-{n}" for n in (1, 2, 3)
    ]
    assert hub.show("miyabi/issue-2", "docs/note-2.md") == "Notes for 2"
    assert state_of(hub.owner.issue(4).labels) == "blocked"
    # It was marked pending in the repository's own spelling, then classified and left for a person to approve.
    assert hub.owner.label_events(strangers)[0].label == "state:pending"
    assert "state:pending" not in [label["name"] for label in hub.api("GET", "labels")]
    labels = hub.owner.issue(strangers).labels
    assert (state_of(labels), values(labels, "type"), hub.owner.comments(strangers)) == (None, ["bug"], [])

    writes = len(hub.fake.writes)
    assert "schedule:" not in (hub.repo.path / workflow.PATH).read_text()
    assert subprocess.run([tool("actionlint")], cwd=hub.repo.path).returncode == 0
    on_schedule = act(hub, "schedule", {})
    assert ("List the issues" in on_schedule, "Take the issue" in on_schedule) == (True, False)
    assert "Install Miyabi" not in act(
        hub, "issues", {"action": "labeled", "label": {"name": "state:reviewing"}}
    )
    assert len(hub.fake.writes) == writes

    pull = hub.owner.find_pull_request("miyabi/issue-2")
    hub.review(pull.number, "changes_requested", "Say more.")
    hub.push(hub.branch, {"write.sh": "#!/bin/sh\necho More >> docs/note-2.md\n"})
    head = {"repo": {"full_name": f"{OWNER}/{hub.name}"}}
    act(
        hub,
        "pull_request_review",
        {"action": "submitted", "pull_request": {"number": pull.number, "head": head}},
    )
    assert hub.show("miyabi/issue-2", "docs/note-2.md") == "Notes for 2\nMore"

    # A comment starts a pass only if it may be for Miyabi. The pass then finds what there is to do.
    later = hub.owner.create_issue("Write the notes, part 5", "", [TRIGGER]).number
    hub.push(hub.branch, {"write.sh": notes_project.FILES["write.sh"]})
    command = hub.comment(4, "/miyabi retry")
    for body, label, starts in [
        ("Thank you", "type:bug", False),
        ("<!-- miyabi:status 4 -->", "🚫 state:blocked", False),
        ("It is the second one", "🚫 state:blocked", True),
        ("/miyabi why?", "type:bug", True),
    ]:
        comment = {"comment": {"body": body}, "issue": {"number": 4, "labels": [{"name": label}]}}
        output = act(hub, "issue_comment", {"action": "created", **comment})
        assert ("Act on the comments" in output, "List the issues" in output) == (starts, False)
    assert hub.owner.find_pull_request(f"miyabi/issue-{later}").state == "open"
    assert (hub.reactions(command), state_of(hub.owner.issue(4).labels)) == ({(ACTIONS, "eyes")}, "reviewing")
    assert "List the issues" in act(hub, "push", {"ref": "refs/heads/miyabi/issue-2"})


def test_act_reports_to_a_merge_queue_that_requires_it(make_hub):
    hub = make_hub({**notes_project.FILES, ".miyabi.toml": notes_project.SETTINGS})
    assert miyabi(hub.repo, "install", clock=FakeClock()).code == 0
    hub.repo.commit({})
    hub.repo.git("push", "--quiet")
    pull = miyabi(hub.repo, "run", "--title=Write the notes").data["pullRequest"]["number"]
    item = hub.state.items[pull]
    hub.state.rules[hub.branch], item.queued = [{"type": "merge_queue"}], True
    commit = hub.state.build_queue_commit(item)
    event = {"merge_group": {"head_ref": f"refs/heads/gh-readonly-queue/{hub.branch}/pr-{pull}-{commit}"}}
    event["sender"] = {"type": "Bot"}

    assert "Judge the merge queue's commit" not in act(hub, "merge_group", event)
    hub.protect(hub.branch, checks=["miyabi/review"])
    act(hub, "merge_group", event)

    assert [(check.name, check.state) for check in hub.owner.checks(commit)] == [("miyabi/review", "success")]
