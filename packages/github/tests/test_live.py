"""Against github.com itself, in a scratch repository that has at least one commit.

    MIYABI_LIVE_REPO=you/scratch GITHUB_TOKEN=... uv run nox -s live

It leaves labels, a closed issue, and a merged pull request that adds one file.
"""

import os
import secrets

import pytest

from miyabi_github import Check, GitHub, Transport
from miyabi_github.addresses import GITHUB_API
from miyabi_github.labels import LABELS
from miyabi_process import Git
from support.forges import eventually

pytestmark = pytest.mark.live


def test_an_issue_becomes_a_merged_pull_request_on_github(tmp_path, env):
    slug, token = os.environ.get("MIYABI_LIVE_REPO"), os.environ.get("GITHUB_TOKEN")
    if not (slug and token):
        pytest.fail("Set MIYABI_LIVE_REPO to OWNER/NAME of a scratch repository, and GITHUB_TOKEN")
    mark, events = secrets.token_hex(4), []
    with Transport(GITHUB_API, token, env=os.environ, emit=events.append) as transport:
        forge = GitHub(transport, *slug.split("/"))
        assert forge.can_write(forge.viewer().login)
        forge.ensure_labels(LABELS)
        issue = forge.create_issue(f"Live test {mark}", "Filed by Miyabi's tests.", ["state:pending"])
        assert forge.issue(issue.number) == forge.issue(issue.number)
        assert events[-1].message.endswith(" 304")
        eventually(lambda: forge.overview().by_state["pending"] and forge.label_events(issue.number))
        assert forge.edits(issue.number, issue.created_at) == forge.blocked_by(issue.number) == []
        assert forge.edit_comment(forge.create_comment(issue.number, "Working").id, "Done")
        forge.remove_label(issue.number, "state:pending")

        remote, base, branch = forge.remote(), forge.repository().default_branch, f"miyabi/live-{mark}"
        git = Git(tmp_path, {**os.environ, **env}).with_settings(remote.settings)
        git("clone", "--quiet", remote.url, "clone")
        git = git.at(tmp_path / "clone")
        (git.cwd / f"live-{mark}.txt").write_text(mark)
        git("add", "--all")
        git("commit", "--message", f"Add live-{mark}.txt")
        head, record = git("rev-parse", "HEAD"), f"refs/miyabi/live/{mark}"
        # Records need an atomic, leased push to a ref outside refs/heads.
        git(
            "push",
            "--atomic",
            f"--force-with-lease={record}:",
            "origin",
            f"HEAD:{record}",
            f"HEAD:refs/heads/{branch}",
        )
        assert git("ls-remote", "origin", record).startswith(head)

        text = {"title": issue.title, "body": f"Closes #{issue.number}"}
        pull = forge.create_pull_request(branch=branch, base=base, draft=True, **text)
        assert pull.draft
        assert not forge.update_pull_request(pull.number, draft=False, **text).draft
        forge.set_status(head, Check(name="miyabi/review", state="success"))
        assert "miyabi/review" in [check.name for check in forge.checks(head)]
        eventually(lambda: forge.pull_request(pull.number).mergeable)
        assert forge.merge(pull.number, head) == forge.pull_request(pull.number).merge_commit
        eventually(lambda: forge.issue(issue.number).state == "closed")
        git("push", "origin", f":{record}")
        git.attempt("push", "origin", f":refs/heads/{branch}")
