"""Which forge a command reaches, and with which token."""

import io
import subprocess
import sys
from dataclasses import replace

import pytest

from miyabi_cli import Host
from miyabi_cli.forges import locate, locate_new, token
from miyabi_cli.options import resolve_options
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Writes
from miyabi_process import Cancel
from support.cli import miyabi
from support.forges import hub_fixture
from support.repos import Repo
from support.servers import web_server

make_hub = hub_fixture("github")
GITHUB = "https://api.github.com"
ON_GITHUB, ELSEWHERE = "git@github.com:o/next.js.git", "https://git.example.org/o/r.git"


@pytest.fixture
def session(make_repo):
    def session(remote=None, config="", env=None, repo=None):
        made = make_repo()
        made.write({".miyabi.toml": config})
        if remote:
            made.git("remote", "add", "origin", remote)
        host = Host(made.path, made.env | (env or {}), io.StringIO(), io.StringIO(), Cancel())
        return Session(host, resolve_options({"repo": repo}, host), Writes())

    return session


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "local  local/project default"),
        ({"remote": "/srv/git/r.git"}, "local  local/project default"),
        ({"remote": ON_GITHUB}, f"github {GITHUB} o/next.js remote"),
        ({"remote": ON_GITHUB, "config": 'forge = "local"'}, "local  local/project config"),
        ({"remote": ON_GITHUB, "config": 'repo = "c/d"'}, f"github {GITHUB} c/d config"),
        ({"config": 'repo = "c/d"\nforge = "local"', "repo": "f/g"}, f"github {GITHUB} f/g flag"),
        ({"remote": ON_GITHUB, "env": {"GITHUB_REPOSITORY": "e/f"}}, f"github {GITHUB} o/next.js remote"),
        (
            {"env": {"GITHUB_REPOSITORY": "e/f", "GITHUB_OWNER": "x", "GITHUB_REPO": "y"}},
            f"github {GITHUB} e/f environment",
        ),
        ({"env": {"GITHUB_OWNER": "x", "GITHUB_REPO": "y"}}, f"github {GITHUB} x/y environment"),
        ({"remote": ELSEWHERE, "repo": "f/g"}, f"github {GITHUB} f/g flag"),
        (
            {"remote": ELSEWHERE, "config": 'forge = "github"'},
            "github https://git.example.org/api/v3 o/r remote",
        ),
        (
            {"remote": ELSEWHERE, "config": 'forge = "gitea"'},
            "gitea https://git.example.org/api/v1 o/r remote",
        ),
        (
            {"remote": ELSEWHERE, "config": 'api_url = "https://a/api/v1/"'},
            "gitea https://a/api/v1 o/r remote",
        ),
        (
            {"remote": ELSEWHERE, "env": {"GITEA_URL": "https://git.example.org/"}},
            "gitea https://git.example.org/api/v1 o/r remote",
        ),
        (
            {"remote": ON_GITHUB, "env": {"GITHUB_API_URL": "https://a/api/v3"}},
            "github https://a/api/v3 o/next.js remote",
        ),
    ],
)
def test_flags_then_configuration_then_the_remote_then_variables(session, given, expected):
    found = locate(session(**given))
    assert f"{found.kind} {found.api_url} {found.owner}/{found.name} {found.source}" == expected


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"config": 'forge = "github"'}, Code.NO_REMOTE),
        ({"repo": "a/b", "config": 'forge = "gitea"'}, Code.INVALID_CONFIG),
        ({"repo": "a/.."}, Code.INVALID_FLAG_VALUE),
        ({"repo": "just-a-name"}, Code.INVALID_FLAG_VALUE),
        ({"env": {"GITHUB_REPOSITORY": "a/b/c"}}, Code.INVALID_CONFIG),
        ({"remote": ON_GITHUB, "env": {"GITHUB_API_URL": "example.org"}}, Code.INVALID_CONFIG),
    ],
)
def test_what_names_no_repository_is_refused(session, given, code):
    with pytest.raises(MiyabiError) as caught:
        locate(session(**given))
    assert caught.value.code is code


def test_a_new_repository_goes_to_github_whatever_the_remote(session):
    found = locate_new(session(ELSEWHERE), "fresh")
    assert (found.kind, found.api_url, found.owner, found.name) == ("github", GITHUB, "", "fresh")


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"GITHUB_TOKEN": "a\n", "GH_TOKEN": "b"}, "a"),
        ({"GITHUB_TOKEN": "", "GH_TOKEN": "b"}, "b"),
        ({}, "for-github.com"),
    ],
)
def test_the_token_comes_from_the_variables_and_then_gh(session, tmp_path, programs, env, expected):
    Repo(tmp_path, {}).write({"bin/gh": '#!/bin/sh\necho "for-$4"\n'})
    made = session(ON_GITHUB, env=env | {"PATH": f"{tmp_path / 'bin'}:{programs}"})
    found = token(made, locate(made))
    assert (found.value, "value" in repr(found)) == (expected, False)


def test_no_token_goes_to_a_host_that_only_the_remote_names(make_hub):
    hub = make_hub()
    ran = miyabi(hub.repo, "issue", "list", env={"GITHUB_API_URL": ""})
    assert (ran.code, ran.error["code"], "GITEA_URL" in ran.error["suggestion"]) == (
        2,
        "INVALID_CONFIG",
        True,
    )
    hub.repo.write({".miyabi.toml": 'forge = "gitea"'})
    assert miyabi(hub.repo, "issue", "list").error["code"] == "MISSING_GITEA_TOKEN"
    assert hub.fake.requests == []


def test_a_missing_token_exits_2_and_a_401_exits_5(make_hub):
    repo = make_hub().repo
    missing, wrong = (
        miyabi(repo, "issue", "list", env={"GITHUB_TOKEN": value}) for value in ("", "ghp_wrong")
    )
    assert (missing.code, missing.error["code"]) == (2, "MISSING_GITHUB_TOKEN")
    assert (wrong.code, wrong.error["code"]) == (5, "AUTH_INVALID_TOKEN")


def test_repo_works_outside_a_checkout_and_the_token_is_never_logged(make_hub, tmp_path):
    hub = make_hub()
    hub.owner.create_issue("One", "", [])
    assert miyabi(tmp_path, "issue", "list", env=hub.env).error["code"] == "NO_GIT_REPOSITORY"
    ran = miyabi(tmp_path, "issue", "list", "--repo", "maintainer/project", "--debug", env=hub.env)
    assert ([row["title"] for row in ran.data], "/issues 200" in ran.stderr) == (["One"], True)
    assert hub.env["GITHUB_TOKEN"] not in ran.stdout + ran.stderr


def test_a_second_run_is_conditional_and_neither_loads_rich(make_hub):
    hub = make_hub()
    argv = [sys.executable, "-X", "importtime", "-m", "miyabi_cli", "pr", "list"]
    imports = subprocess.run(
        argv, cwd=hub.repo.path, env=hub.env, capture_output=True, text=True, check=True
    ).stderr
    assert (" httpx\n" in imports, " rich" in imports, " pygments" in imports) == (True, False, False)
    assert miyabi(hub.repo, "pr", "list").data == []
    assert [request.status for request in hub.fake.requests] == [200, 304]


@pytest.mark.parametrize(
    ("remote", "api", "expected"),
    [
        (ON_GITHUB, "", "public"),
        ("https://corp.ghe.com/o/r.git", "", "public"),
        (ELSEWHERE, "https://git.example.org/api/v3/", "own"),
    ],
)
def test_an_enterprise_token_goes_only_to_a_server_of_ones_own(session, remote, api, expected):
    env = {"GITHUB_TOKEN": "public", "GH_ENTERPRISE_TOKEN": "own", "GITHUB_API_URL": api}
    made = session(remote, 'forge = "github"', env)
    assert token(made, locate(made)).value == expected


@pytest.mark.parametrize(
    ("alias", "hostname", "api_url"),
    [
        ("work", "github.com", GITHUB),
        ("me.example.org", "ssh.github.com", GITHUB),
        ("github-corp", "git.example.org", "https://git.example.org/api/v3"),
        ("github-me", "github-me", GITHUB),
        ("git.example.org", "bastion.example.org", "https://git.example.org/api/v3"),
    ],
)
def test_an_ssh_alias_stands_for_the_host_that_ssh_gives_it(session, tmp_path, alias, hostname, api_url):
    Repo(tmp_path, {}).write({"ssh": f'#!/bin/sh\n[ "$*" = "-G -- {alias}" ] && echo hostname {hostname}\n'})
    made = session(f"git@{alias}:o/r.git", 'forge = "github"', {"GIT_SSH_COMMAND": str(tmp_path / "ssh")})
    assert locate(made).api_url == api_url


@pytest.mark.parametrize(
    ("remote", "settings", "variable", "path"),
    [
        (ON_GITHUB, 'api_url = "URL/api/v3"', "GITHUB_API_URL", "/api/v3"),
        ("URL/o/r.git", 'forge = "github"', "GITHUB_API_URL", "/api/v3"),
        ("URL/o/r.git", 'forge = "gitea"', "GITEA_URL", ""),
        (ELSEWHERE, 'api_url = "URL/api/v1"', "GITEA_URL", ""),
        ("/srv/git/r.git", 'repo = "o/r"\napi_url = "URL/api/v3"', "GITHUB_API_URL", "/api/v3"),
    ],
)
def test_a_token_goes_only_to_a_server_that_the_user_named(make_repo, remote, settings, variable, path):
    env = dict.fromkeys(["GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN"], "decoy-token")
    with web_server() as server:
        repo = make_repo({".miyabi.toml": settings.replace("URL", server.url)})
        repo.git("remote", "add", "origin", remote.replace("URL", server.url))

        error = miyabi(repo, "issue", "list", env=env).error

        assert (error["code"], server.seen) == ("INVALID_CONFIG", [])
        assert f"{variable}={server.url}{path}" in error["suggestion"]
        miyabi(repo, "issue", "list", env=env | {variable: server.url + path})
        assert server.seen


def test_a_login_that_gh_has_stored_names_its_server(session, tmp_path, programs):
    # The real one, too, answers with the variable for any host but GitHub's own.
    gh = '#!/bin/sh\n[ "$4" = git.example.org ] && stored=stored\necho "${GH_ENTERPRISE_TOKEN:-$stored}"\n'
    Repo(tmp_path, {}).write({"bin/gh": gh})
    env = {"PATH": f"{tmp_path / 'bin'}:{programs}", "GH_ENTERPRISE_TOKEN": "decoy", "GITHUB_TOKEN": "decoy"}
    made = session(ELSEWHERE, 'forge = "github"', env)
    assert token(made, locate(made)).value == "stored"

    for api_url in ("https://other.example.org/api/v3", "http://git.example.org/api/v3"):
        with pytest.raises(MiyabiError, match="no token was sent"):
            token(made, replace(locate(made), api_url=api_url))
