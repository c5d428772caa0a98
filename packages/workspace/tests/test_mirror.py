"""The mirror follows its remote, reaches it as the user's git would, and outlives damage."""

import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from miyabi_contract import Code, MiyabiError, Writes
from miyabi_process import Git, GitRemote
from miyabi_workspace import IN_USE, RefUpdate, borrow_mirror, open_mirror, scratch_workspace
from support.repos import Repo

MAIN = "refs/heads/main"


@pytest.fixture
def repo(make_repo):
    return make_repo({"file": "one\n"})


def mirror_of(repo, url=None, settings=None):
    remote = GitRemote(url or str(repo.path), settings or {})
    return open_mirror(repo.path / ".git/miyabi/mirror.git", Git(repo.path, repo.env), remote, Writes())


def commit_in(mirror, parent, *contents):
    blobs = (mirror.git("hash-object", "-w", "--stdin", stdin=content.encode()) for content in contents)
    rows = "".join(f"100644 blob {blob}\t{index}\n" for index, blob in enumerate(blobs))
    return mirror.git("commit-tree", "-p", parent, "-m", "Work", mirror.git("mktree", stdin=rows.encode()))


def test_refs_are_followed_however_they_change(repo):
    first, second = repo.git("rev-parse", "HEAD"), repo.commit({"file": "two\n"})
    for ref in ("heads/a", "heads/b/c", "heads/gone", "tags/moved", "tags/gone", "tags/v"):
        repo.git("update-ref", f"refs/{ref}", second)
    mirror = mirror_of(repo)
    mirror.git("update-ref", "refs/kept/1", kept := commit_in(mirror, first, "unpushed"))
    for ref in ("heads/a", "heads/b/c", "heads/gone", "tags/gone", "tags/v"):
        repo.git("update-ref", "-d", f"refs/{ref}")
    for ref in ("heads/a/b", "heads/b", "heads/main", "tags/moved", "tags/v/1"):
        repo.git("update-ref", f"refs/{ref}", first)
    (mirror.path / f"{MAIN}.lock").touch()

    heads = [mirror.head(f"refs/heads/{name}") for name in ("main", "a/b", "b", "gone")]
    assert heads == [first, first, first, None]
    assert mirror.git("show-ref", "--tags") == repo.git("show-ref", "--tags")
    mirror.tidy()
    assert mirror.git("show-ref", "--heads") == repo.git("show-ref", "--heads")
    assert mirror.git("rev-parse", "refs/kept/1") == kept


def test_the_checkouts_own_settings_reach_the_server_and_its_outage_is_a_network_error(repo, tmp_path):
    heard = []

    class Failing(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.headers.get_all("X-Team"), self.headers.get_all("Authorization")))
            self.send_response(502 if self.headers["Authorization"] else 401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Failing) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        repo.write(
            {"../work": "[http]\nextraHeader = X-Team: b\n", "login": "echo username=u; echo password=p"}
        )
        repo.git("config", "--global", "http.extraHeader", "X-Team: a")
        repo.git("config", "--global", "includeIf.hasconfig:remote.*.url:work:*.path", str(tmp_path / "work"))
        repo.git("config", "remote.origin.url", "work:project")
        repo.git("config", f"url.http://127.0.0.1:{server.server_port}/.insteadOf", "/nowhere/")
        repo.git("config", "credential.helper", "!sh login")
        for settings in ({}, {"http.extraHeader": "Authorization: ours"}):
            with pytest.raises(MiyabiError) as caught:
                mirror_of(repo, "/nowhere/project", settings).head(MAIN)
            assert caught.value.code is Code.NETWORK_ERROR
            repo.git("config", "http.extraHeader", "AUTHORIZATION: left by a workflow")
        server.shutdown()
    assert heard[-2:] == [(["a", "b"], ["Basic dTpw"]), (["a", "b"], ["ours"])]


def _spoil(*paths):
    for path in paths:
        path.unlink()
        path.write_text("garbage")


@pytest.mark.parametrize(
    ("damage", "salvaged"),
    [
        (lambda path, blob: shutil.rmtree(path), False),
        (lambda path, blob: shutil.rmtree(path / "objects"), False),
        (lambda path, blob: _spoil(path / "HEAD", path / "config"), True),
        (lambda path, blob: _spoil(path / "packed-refs"), True),
        (lambda path, blob: _spoil(path / blob), True),
        (lambda path, blob: (path / blob).unlink(), True),
    ],
)
def test_a_mirror_that_is_damaged_while_open_is_built_again(repo, tmp_path, damage, salvaged):
    mirror, blob = mirror_of(repo), repo.git("rev-parse", "HEAD:file")
    base = mirror.head(MAIN)
    mirror.git("update-ref", "refs/kept/1", kept := commit_in(mirror, base, "unpushed"))
    assert mirror.push([RefUpdate("refs/miyabi/a", None, pushed := commit_in(mirror, base, "pushed"))])
    damage(mirror.path, f"objects/{blob[:2]}/{blob[2:]}")
    with scratch_workspace(mirror, mirror.head(MAIN), tmp_path / "work") as workspace:
        assert (workspace.path / "file").read_text() == "one\n"
    assert mirror.has(pushed)
    assert (kept in mirror.git("show-ref")) == salvaged


def test_a_fetch_that_meets_the_damage_goes_on(repo):
    mirror = mirror_of(repo)
    for damage in (lambda: shutil.rmtree(mirror.path), lambda: _spoil(mirror.path / "HEAD")):
        damage()
        mirror.fetch(MAIN)
        assert mirror.has(repo.git("rev-parse", "HEAD"))


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_can_be_its_own_remote(repo, tmp_path, flag):
    repo.commit({"file": "two\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", flag, repo.path.as_uri(), str(tmp_path / "clone"))
    mirror = mirror_of(clone := Repo(tmp_path / "clone", repo.env))
    with scratch_workspace(mirror, base := mirror.head(MAIN), tmp_path / "work") as workspace:
        assert (workspace.path / "file").read_text() == "two\n"
    assert mirror.push([RefUpdate("refs/heads/work", None, commit_in(mirror, base, "new"))])
    mirror.tidy()
    assert clone.git("show", "work:0") == "new"


def test_what_would_refuse_a_push_is_named_beforehand(repo):
    mirror = mirror_of(repo)
    for branch in ("miyabi", "other/issue-1/x", "fine/issue-10", "finer"):
        repo.git("branch", branch)
    repo.git("worktree", "add", "--quiet", "-b", "busy/issue-1", "../second")
    mirror.check_push("fine/issue-1")
    for name, cause in (("miyabi", "miyabi is in the way"), ("other", "x is in the way"), ("busy", "second")):
        with pytest.raises(MiyabiError, match=cause):
            mirror.check_push(f"{name}/issue-1")


def test_a_push_outlives_another_workers_packing(repo, tmp_path):
    """The race cannot be timed, so a `git` in front of the real one loses it once."""
    (shim := tmp_path / "shim" / "git").parent.mkdir()
    shim.write_text(
        f"""#!/bin/sh
case " $* " in *" push "*) if [ ! -e "$0.lost" ]; then
  : > "$0.lost"; echo "error: unable to write file ./objects/3e/dff2: No such file or directory" >&2; exit 1
fi; esac
exec {shutil.which("git")} "$@"
"""
    )
    shim.chmod(0o755)
    repo.env["PATH"] = f"{shim.parent}:{repo.env['PATH']}"
    mirror = mirror_of(repo)
    commit = commit_in(mirror, mirror.head(MAIN), "record")

    assert mirror.push([RefUpdate("refs/miyabi/a", None, commit)])
    assert (repo.git("rev-parse", "refs/miyabi/a"), shim.with_suffix(".lost").exists()) == (commit, True)


def test_pushing_packs_both_repositories_and_loses_no_object(repo):
    repo.write({f"many/{number}": str(number) for number in range(500)})
    repo.git("add", "many")
    mirror, before = mirror_of(repo), (repo.path / ".git/index").read_bytes()
    unreferenced = commit_in(mirror, base := mirror.head(MAIN), "another worker's")
    assert mirror.push([RefUpdate("refs/miyabi/a", None, commit_in(mirror, base, "record"))])
    assert [said.split()[0] for said in (mirror.git("count-objects"), repo.git("count-objects"))] == [
        "0",
        "0",
    ]
    assert mirror.has(unreferenced)
    assert ((repo.path / ".git/index").read_bytes(), repo.git("show", ":many/7")) == (before, "7")


def test_a_borrowing_mirror_sees_new_commits_and_tags_with_no_fetch(repo, tmp_path):
    git, path = Git(repo.path, repo.env), tmp_path / "borrowed.git"
    path.write_text("in the way")
    borrow_mirror(path, git)
    repo.commit({"file": "two\n"})
    repo.git("tag", "v2")
    assert borrow_mirror(path, git).git("show", "v2:file") == "two"
    assert [file.name for file in (path / "objects").rglob("*") if file.is_file()] == ["alternates"]


def test_scratch_checkouts_share_no_path_and_clear_what_a_killed_worker_left(repo, tmp_path):
    mirror, pool = mirror_of(repo), tmp_path / "work"
    base = mirror.head(MAIN)
    with scratch_workspace(mirror, base, pool) as first, scratch_workspace(mirror, base, pool) as second:
        assert (first.path / "file").read_text() == (second.path / "file").read_text()
    first.path.mkdir(parents=True)
    (pool / "slot-0" / IN_USE).touch()
    with scratch_workspace(mirror, base, pool) as third:
        assert len({first.path, second.path, third.path}) == 3
        assert not first.path.exists()
    assert list(pool.glob("*/tree")) == []
