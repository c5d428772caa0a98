"""The local forge's file, and its care of the checkout."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from miyabi_contract import Code, MiyabiError, Writes
from miyabi_github import LocalForge, NewIssue
from miyabi_process import Git
from support.clock import FakeClock


@pytest.fixture
def repo(make_repo):
    return make_repo({"a.txt": "one\n", "b.txt": "one\n", ".gitignore": "*.env\n"})


def forge_of(repo, **options):
    return LocalForge.open(Git(repo.path, repo.env), **options)


def open_pull(repo, files=None, body="Closes #1"):
    forge = forge_of(repo)
    forge.create_issue("One", "", [])
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.write(files or {"a.txt": "two\n"})
    repo.git("add", "--all", "--force")
    repo.commit({})
    repo.git("checkout", "--quiet", "main")
    return forge, forge.create_pull_request(
        branch="topic", base="main", title="Change", body=body, draft=False
    )


def database(repo):
    return repo.path / ".git" / "miyabi" / "forge.sqlite3"


def test_reading_and_dry_runs_create_no_file(repo):
    forge = forge_of(repo, writes=Writes(dry_run=True))
    forge.create_issue("One", "", ["new"])
    assert (forge_of(repo).overview().open_issues, list(forge.issues()), forge.comments(1)) == (0, [], [])
    assert not database(repo).parent.exists()


def test_a_newer_or_damaged_file_is_refused_and_kept(repo):
    forge_of(repo).create_issue("One", "", [])
    with closing(sqlite3.connect(database(repo))) as db:
        db.execute("PRAGMA user_version = 2")
    for content, code in (
        (database(repo).read_bytes(), Code.UNSUPPORTED_FORMAT),
        (b"junk" * 99, Code.FILE_ERROR),
    ):
        database(repo).write_bytes(content)
        with pytest.raises(MiyabiError) as caught:
            forge_of(repo).create_issue("Two", "", [])
        assert (caught.value.code, database(repo).read_bytes()) == (code, content)


def test_processes_share_one_sequence_and_none_loads_httpx(repo):
    script = """if True:
        import os, pathlib, sys
        from miyabi_github import LocalForge
        from miyabi_process import Git
        forge = LocalForge.open(Git(pathlib.Path.cwd(), os.environ))
        print(*[forge.create_issue("Issue", "", ["shared"]).number for _ in range(5)])
        assert "httpx" not in sys.modules"""
    options = {"cwd": repo.path, "env": repo.env, "stdout": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", script], **options) for _ in range(3)]
    assert sorted(int(word) for worker in workers for word in worker.communicate()[0].split()) == list(
        range(1, 16)
    )
    assert [worker.returncode for worker in workers] == [0, 0, 0]


def test_lists_cross_pages_and_times_come_from_the_clock(repo):
    forge = forge_of(repo, clock=FakeClock())
    forge.import_issues([NewIssue(title="Issue")] * 1001)
    assert [issue.number for issue in forge.issues()] == list(range(1001, 0, -1))
    assert forge.issue(1).created_at == FakeClock().now()


def test_the_default_branch_is_remembered_and_can_be_set(make_repo):
    repo = make_repo({}, branch="stable")
    forge_of(repo).create_issue("One", "", [])
    repo.git("checkout", "--quiet", "-b", "master")
    assert forge_of(repo).repository().default_branch == "stable"
    repo.git("config", "miyabi.defaultBranch", "master")
    assert forge_of(repo).repository().default_branch == "master"
    assert forge_of(make_repo(name="unborn", branch="first")).repository().default_branch == "first"


def test_merging_keeps_unrelated_changes_and_runs_no_hook(repo):
    forge, pull = open_pull(repo)
    names = ("post-merge", "pre-merge-commit", "reference-transaction", "commit-msg")
    repo.write({f".git/hooks/{name}": "#!/bin/sh\ntouch hooked\n" for name in names})
    repo.write({"b.txt": "mine\n", "notes": "untracked\n"})
    commit = forge.merge(pull.number, pull.head)
    assert (repo.git("rev-parse", "HEAD"), (repo.path / "a.txt").read_text()) == (commit, "two\n")
    assert repo.git("status", "--porcelain").split() == ["M", "b.txt", "??", "notes"]


@pytest.mark.parametrize("name", ["a.txt", "untracked.txt", "ignored.env"])
def test_merging_refuses_when_local_work_is_in_the_way(repo, name):
    forge, pull = open_pull(repo, {name: "theirs\n"})
    repo.git("config", "merge.autoStash", "true")
    repo.write({name: "mine\n"})
    before = repo.git("rev-parse", "HEAD")
    with pytest.raises(MiyabiError, match=name) as caught:
        forge.merge(pull.number, pull.head)
    assert (caught.value.code, (repo.path / name).read_text()) == (Code.CONFLICT, "mine\n")
    assert (repo.git("rev-parse", "HEAD"), repo.git("stash", "list")) == (before, "")
    assert (forge.pull_request(pull.number).state, forge.issue(1).state) == ("open", "open")


def test_merging_from_another_branch_moves_only_the_base(repo):
    forge, pull = open_pull(repo, body="The log said `fixes #1`")
    repo.git("checkout", "--quiet", "-b", "elsewhere")
    assert forge.merge(pull.number, pull.head) == repo.git("rev-parse", "main")
    assert ((repo.path / "a.txt").read_text(), forge.issue(1).state) == ("one\n", "open")


@pytest.mark.parametrize("delete", [False, True])
@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
def test_a_branch_merged_by_hand_reads_as_merged(repo, how, delete):
    forge, pull = open_pull(repo)
    repo.git("merge", "--quiet", "--no-edit", how, "topic")
    commit = repo.commit({}, "Squashed") if how == "--squash" else repo.git("rev-parse", "HEAD")
    if delete:
        repo.git("branch", "-D", "topic")
    before, dry = database(repo).read_bytes(), forge_of(repo, writes=Writes(dry_run=True))
    assert (dry.pull_request(pull.number).state, database(repo).read_bytes()) == ("merged", before)
    merged = forge.pull_request(pull.number)
    assert (merged.state, merged.merge_commit, forge.issue(1).state) == ("merged", commit, "closed")


def test_deleting_the_branch_closes_its_pull_request(repo):
    forge, pull = open_pull(repo)
    repo.git("branch", "-D", "topic")
    assert (forge.overview().pull_requests, forge.pull_request(pull.number).state) == ((), "closed")
    assert forge.issue(1).state == "open"


def test_a_pull_request_is_reopened_only_if_its_branch_has_no_other(repo):
    forge, pull = open_pull(repo)
    forge.by_hand.set_state(pull.number, "closed")
    second = forge.create_pull_request(branch="topic", base="main", title="Again", body="", draft=False)
    with pytest.raises(MiyabiError) as caught:
        forge.by_hand.set_state(pull.number, "open")
    assert caught.value.code is Code.CONFLICT
    forge.by_hand.set_state(second.number, "closed")
    forge.by_hand.set_state(pull.number, "open")
    assert forge.find_pull_request("topic").number == pull.number
