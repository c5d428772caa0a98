"""An index's login opens the index to a set-up, and is never where the set-up, a test or an engine can read it."""

import base64
import ensurepip
import io
import json
import ssl
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

from miyabi_workspace import Access
from support.engines import runner_for
from support.repos import Repo
from support.servers import web_server
from support.tools import with_srt

DECOY = "decoy-password-0123"
BASIC = "Basic " + base64.b64encode(f"me:{DECOY}".encode()).decode()
GET = """
import sys, urllib.request as u
for url in sys.argv[1:]:
    try:
        print(u.urlopen(u.Request(url.removeprefix("POST"), b"" if url.startswith("POST") else None)).read().decode())
    except OSError as error:
        print("failed")
        print(error, file=sys.stderr)
"""
CONFINED = [
    pytest.param(settings, marks=pytest.mark.e2e)
    for settings in (
        {"mode": "required"},
        {"mode": "required", "network": "open"},
        {"mode": "required", "tool": "srt"},
    )
]
everywhere = pytest.mark.parametrize("sandbox", [{"mode": "off"}, *CONFINED], ids=str)
confined = pytest.mark.parametrize("sandbox", CONFINED, ids=str)


@pytest.fixture
def run(tmp_path, env, sandbox):
    (work := tmp_path / "work").mkdir()
    (tmp_path / "checkout").mkdir()
    if "tool" in sandbox:
        with_srt(env, tmp_path / "bin")

    def run(*argv, pass_env=(), readable=(), **access):
        runner = runner_for(tmp_path / "checkout", env, readable=readable, **sandbox)
        done = runner.run(argv, Access(work, **access), timeout=60, pass_env=pass_env)
        print(done.err)
        return done.out

    return run


@contextmanager
def behind_proxy(env, tmp_path):
    """The user's proxy, which also plays https://index.test and GitHub's archives."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("index.test", "codeload.github.com").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    with web_server(context=context) as proxy:
        yield proxy


def logins_seen(server):
    return [headers["Authorization"] for target, headers in server.seen if not target.startswith("CONNECT")]


@everywhere
def test_no_command_gets_the_password_in_a_url(run, env):
    names = ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "npm_config_registry", "HTTPS_PROXY"]
    env |= dict.fromkeys(names, f"http://me:{DECOY}@index.test/simple")
    env |= {"GOPROXY": f"https://a.test,https://{DECOY}@b.test", "http_proxy": f"me:{DECOY}@proxy.test:1"}
    env |= {"DATABASE_URL": "https://me:listed@db.test"}
    for access in ({}, {"registries": True}, {"registries": True, "set_up": True}):
        said = run("env", pass_env=["PIP_*", "DATABASE_URL"], **access)
        assert DECOY not in said
        assert {"GOPROXY=https://a.test,https://b.test", "DATABASE_URL=https://me:listed@db.test"} <= set(
            said.split()
        )


@everywhere
def test_a_listed_token_of_an_index_reaches_only_the_set_up(run, env):
    env |= (tokens := dict.fromkeys(["UV_INDEX_OURS_PASSWORD", "NPM_TOKEN"], DECOY))
    kinds = ({}, {"registries": True}, {"registries": True, "set_up": True})
    assert [run("env", pass_env=list(tokens), **access).count(DECOY) for access in kinds] == [0, 0, 2]


@everywhere
def test_the_login_is_added_to_downloads_from_the_index_and_to_nothing_else(run, env, tmp_path):
    with behind_proxy(env, tmp_path) as proxy:
        env |= {
            "HTTPS_PROXY": f"http://us:{DECOY}@{proxy.host}",
            "PIP_INDEX_URL": f"https://me:{DECOY}@index.test/pypi/simple/",
        }
        paths = ["pypi/simple/tool/", "files/tool.whl", "api/user", "pypi/../api/user"]
        urls = [*(f"https://index.test/{path}" for path in paths), "POSThttps://index.test/pypi/"]
        assert run("python", "-c", GET, *urls, registries=True).split() == ["reached"] * 5
    assert logins_seen(proxy) == [BASIC, BASIC, None, None, None]
    assert proxy.seen[0][1]["Proxy-Authorization"]


@everywhere
def test_a_check_cannot_borrow_the_login_of_an_index_on_this_machine(run, env):
    with web_server() as index:
        env["PIP_INDEX_URL"] = f"http://me:{DECOY}@{index.host}/simple"
        assert run("python", "-c", GET, f"{index.url}/simple/a/", registries=True) == "reached\n"
        run("python", "-c", GET, f"{index.url}/simple/a/")
    assert logins_seen(index)[0] == BASIC
    assert not any(logins_seen(index)[1:])


@confined
def test_npm_uses_the_token_and_the_proxy_of_a_settings_file_that_nothing_can_read(run, env, tmp_path):
    with behind_proxy(env, tmp_path) as proxy:
        listing = {
            "name": "tool",
            "dist-tags": {"latest": "1.2.3"},
            "versions": {"1.2.3": {"version": "1.2.3"}},
        }
        proxy.files = {"/npm/tool": json.dumps(listing).encode()}
        lines = [
            "registry=https://index.test/npm/",
            f"//index.test/npm/:_authToken={DECOY}",
            "update-notifier=false",
        ]
        lines += [f"https-proxy=http://us:{DECOY}@{proxy.host}", f"; was {DECOY}"]
        Repo(env["HOME"], env).write({".npmrc": "\r\n".join(lines), ".netrc": DECOY})
        assert run("npm", "view", "tool", "version", registries=True) == "1.2.3\n"
    assert logins_seen(proxy) == [f"Bearer {DECOY}"]
    script = f"cat ~/.npmrc ~/.netrc {env['HOME']}/.npmrc"
    said = run("sh", "-c", script, readable=["~/.npmrc", "~/.netrc"], registries=True)
    assert ("index.test" in said, DECOY in said) == (True, False)


@pytest.mark.parametrize("sandbox", CONFINED[::2], ids=str)
def test_pip_goes_through_the_sandboxs_proxy_to_the_one_in_its_settings(run, env, tmp_path):
    wheels = [Path(ensurepip.__file__).with_name("_bundled"), Path("/usr/share/python-wheels")]
    pip = next(wheel for folder in wheels for wheel in folder.glob("pip-*.whl"))
    with behind_proxy(env, tmp_path) as proxy:
        proxy.files = {"/simple/tool/": b'<a href="/tool-1.5-py3-none-any.whl">tool</a>'}
        settings = (
            f"[global]\nproxy = {proxy.url}\nindex-url = https://me:{DECOY}@index.test/simple\nretries = 0\n"
        )
        Repo(env["HOME"], env).write({".config/pip/pip.conf": settings})
        asked = ["index", "versions", "tool", "--disable-pip-version-check"]
        assert "tool (1.5)" in run("python", f"{pip}/pip", *asked, registries=True)
    assert logins_seen(proxy) == [BASIC]


@confined
def test_npm_installs_a_locked_dependency_on_github_from_its_archive(run, env, tmp_path):
    commit, manifest = "0a1b" * 10, json.dumps({"name": "tool", "version": "1.2.3"}).encode()
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        (entry := tarfile.TarInfo("tool/package.json")).size = len(manifest)
        tar.addfile(entry, io.BytesIO(manifest))
    ours = {"dependencies": {"tool": "github:us/tool"}}
    tool = {"version": "1.2.3", "resolved": f"git+ssh://git@github.com/us/tool.git#{commit}"}
    lock = {"lockfileVersion": 3, "packages": {"": ours, "node_modules/tool": tool}}
    files = {"package.json": json.dumps(ours, indent=2), "package-lock.json": json.dumps(lock, indent=2)}
    (tmp_path / "checkout").rmdir()
    Repo.create(tmp_path / "checkout", env, files)
    Repo(tmp_path / "work", env).write(files)
    with behind_proxy(env, tmp_path) as proxy:
        proxy.files = {f"/us/tool/tar.gz/{commit}": archive.getvalue()}
        # As behind a company's proxy, whose authority only npm has been told of.
        npmrc = f"https-proxy={proxy.url}\ncafile={env.pop('SSL_CERT_FILE')}\n"
        Repo(env["HOME"], env).write({".npmrc": npmrc})
        run("npm", "ci", "--no-audit", "--no-update-notifier", "--fetch-retries=0", registries=True)
    assert (tmp_path / "work/node_modules/tool/package.json").read_bytes() == manifest
