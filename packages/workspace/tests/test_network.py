"""The listed network in real bubblewrap. Every server is the test's own, and no name is looked up outside."""

import shutil
import socket
import ssl
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_process import ProgramNotFoundError
from miyabi_workspace import Access, relay
from support.engines import runner_for
from support.repos import Repo
from support.servers import web_server

pytestmark = pytest.mark.e2e
# Fetches each argument. After `direct:` it ignores the proxy, and after `tunnel:` it asks it to CONNECT.
FETCH = """
import http.client, os, sys, urllib.request as u
for word in sys.argv[1:]:
    how, _, host = word.partition(":")
    try:
        if how == "tunnel":
            (c := http.client.HTTPConnection(os.environ["https_proxy"][7:])).set_tunnel(host)
            c.request("GET", "/")
            print(c.getresponse().read().decode())
        else:
            opener = u.build_opener(*[u.ProxyHandler({})] * (how == "direct"))
            print(opener.open(f"http://{host}/").read().decode())
    except OSError as error:
        print("failed")
        print(host, error, file=sys.stderr)
"""


@pytest.fixture
def listed(tmp_path, env):
    (work := tmp_path / "work").mkdir()

    def run(*argv, hosts=(), root=tmp_path / "home", **access):
        runner = runner_for(root, env, "required", network="listed", hosts=list(hosts))
        return runner.run(argv, Access(work, **access), timeout=60)

    return run


@pytest.fixture
def fetch(listed):
    def run(*targets, **options):
        done = listed("python", "-c", FETCH, *targets, **options)
        return done.out.split(), done.refused

    return run


def test_a_check_reaches_only_the_services_of_this_machine_that_are_listed(fetch):
    with web_server() as one, web_server() as other:
        targets, name = (f"web:{one.host}", f"web:{other.host}"), f"localhost:{other.server_port}"
        said, refused = fetch(*targets, "web:api.example.test")
        assert (said, set(refused)) == (
            ["failed"] * 3,
            {name, f"localhost:{one.server_port}", "api.example.test"},
        )
        assert fetch(*targets, f"tunnel:{other.host}", hosts=[one.url]) == (
            ["reached", "failed", "failed"],
            (other.host, name),
        )
        assert other.seen == []
        assert fetch(targets[1], hosts=[name]) == (["reached"], ())


def test_listed_hosts_are_reached_through_the_users_proxy_whose_password_stays_outside(fetch, listed, env):
    with web_server() as proxy:
        env |= dict.fromkeys(["HTTP_PROXY", "https_proxy"], f"http://me:decoy%40word@{proxy.host}")
        allowed = ["web:api.test", "tunnel:api.test:443", "direct:api.test", "web:db.test:8080"]
        others = ["web:other.test", "tunnel:db.test:22", "direct:third.test", f"tunnel:{proxy.host}"]
        said, refused = fetch(*allowed, *others, hosts=["api.test", "db.test:8080"])
        assert "decoy" not in listed("env").out + listed("env", hosts=["api.test"]).out
    assert said == ["reached"] * 4 + ["failed"] * 4
    assert refused == ("other.test", "db.test:22", "third.test", proxy.host)
    asked = [
        target
        for target, headers in proxy.seen
        if headers["Proxy-Authorization"] == "Basic bWU6ZGVjb3lAd29yZA=="
    ]
    assert asked == [
        "http://api.test/",
        "CONNECT api.test:443",
        "CONNECT api.test:80",
        "http://db.test:8080/",
    ]


def test_a_second_request_cannot_ride_on_an_allowed_one(listed, env):
    script = """import os, socket
s = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2])))
request = b"GET http://%s/ HTTP/1.1\\r\\nHost: other.test\\r\\n\\r\\n"
s.sendall(request % b"api.test" + request % b"other.test")
print(s.makefile().read())"""
    with web_server() as proxy:
        env["HTTP_PROXY"] = proxy.url
        assert listed("python", "-c", script, hosts=["api.test"]).out.count("reached") == 1
    assert [(target, headers["Host"]) for target, headers in proxy.seen] == [("http://api.test/", "api.test")]


def test_a_set_up_reaches_the_registries_but_no_private_one_that_only_the_project_names(
    fetch, make_repo, env
):
    with web_server() as users, web_server() as projects, web_server() as proxy:
        env |= {"PIP_INDEX_URL": f"{users.url}/simple", "HTTPS_PROXY": proxy.url}
        root = make_repo({".npmrc": f"registry={projects.url}/"}).path
        targets = (
            f"web:{users.host}",
            "tunnel:pypi.org:443",
            f"tunnel:{projects.host}",
            "tunnel:other.test:443",
        )
        said, refused = fetch(*targets, root=root, registries=True)
        assert said == ["reached", "reached", "failed", "failed"]
        assert {projects.host, "other.test"} == set(refused)
        assert fetch(f"web:{users.host}", "web:pypi.org", root=root)[0] == ["failed", "failed"]
    assert (len(users.seen), projects.seen, proxy.seen[0][0]) == (1, [], "CONNECT pypi.org:443")


def test_checks_that_bind_one_port_run_side_by_side(listed):
    script = """import os, socket, sys, time
server = socket.create_server(("", int(sys.argv[1])))
open(sys.argv[2], "w")
while len(os.listdir()) < 2:
    time.sleep(0.01)
socket.create_connection(("localhost", int(sys.argv[1])))
socket.gethostbyname(socket.gethostname())"""
    with socket.create_server(("127.0.0.1", 0)) as taken, ThreadPoolExecutor() as pool:
        port = str(taken.getsockname()[1])
        runs = list(pool.map(lambda name: listed("python", "-c", script, port, name), "ab"))
    assert [(done.code, done.refused) for done in runs] == [(0, ())] * 2


def test_a_command_starts_as_it_does_with_an_open_network(listed, tmp_path, env):
    env["LANG"] = "C"
    argv = ["sh", "-c", "env | sort; grep -E 'SigIgn|CapEff' /proc/self/status; ls /proc/self/fd; exit 3"]
    ours = listed(*argv)
    theirs = runner_for(tmp_path / "home", env, "required", network="open").run(
        argv, Access(tmp_path / "work"), timeout=60
    )
    assert (ours.code, ours.out) == (3, theirs.out)
    with pytest.raises(ProgramNotFoundError):
        listed("no-such-program")


def test_a_network_that_cannot_be_made_is_not_a_failed_check(listed, tmp_path, env):
    script = "#!/bin/sh\ncase \"$*\" in *--unshare-net*) echo 'bwrap: loopback: not permitted' >&2; exit 1;; esac\n"
    Repo(tmp_path, env).write({"bin/bwrap": script})
    env["PATH"] = str(tmp_path / "bin")
    with pytest.raises(MiyabiError, match="network of its own: loopback: not permitted") as caught:
        listed("true")
    assert caught.value.code is Code.SANDBOX_UNAVAILABLE


def test_the_relay_adds_the_key_only_for_its_stand_in_and_only_to_a_certified_api(tmp_path):
    pem = tmp_path / "api.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api.test"
    make += " -addext subjectAltName=DNS:api.test"
    argv = [shutil.which("openssl"), *make.split(), "-keyout", tmp_path / "key", "-out", pem]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "key")

    def status(url, **headers):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                urllib.request.Request(f"{url}/models", headers=headers)
            ) as answer:
                return answer.status
        except urllib.error.HTTPError as error:
            error.close()
            return error.code

    with web_server(context=context) as proxy:
        proxy.handle_error = lambda *_: None
        for trusted, expected in (({}, 502), ({"SSL_CERT_FILE": str(pem)}, 200)):
            with relay("https://api.test/v1", ["decoy-key"], {"HTTPS_PROXY": proxy.url, **trusted}) as opened:
                stand_in = opened.stand_ins["decoy-key"]
                assert status(opened.url, Authorization="Bearer guess") == 403
                assert status(opened.url, Authorization=f"Bearer {stand_in}", Echo=stand_in) == expected
    [headers] = [headers for target, headers in proxy.seen if target == "/v1/models"]
    assert (headers["Authorization"], headers["Echo"], headers["Host"]) == (
        "Bearer decoy-key",
        stand_in,
        "api.test",
    )
