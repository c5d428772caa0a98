"""Caching, limits, retries and where the token goes, against the fake GitHub."""

import socket
import ssl
import threading
from contextlib import suppress
from datetime import timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpx
import pytest
import trustme

from miyabi_contract import Code, MiyabiError, Writes, iso
from miyabi_contract.proxies import proxy_for
from miyabi_github import GitHub, Transport
from miyabi_github.http.pacing import Pacer
from miyabi_process import Cancel, CancelledError, Git
from support.clock import FakeClock
from support.fake_github import DROP, REFUSE, After, FakeGitHub, Reply

TOO_FAST = {"message": "You have exceeded a secondary rate limit."}


@pytest.fixture
def fake(tmp_path):
    with FakeGitHub(tmp_path / "github", FakeClock()) as fake:
        fake.create_repository("owner", "project").add("owner", "First")
        yield fake


@pytest.fixture
def connect(fake, request):
    def connect(api_url=fake.api_url, token=None, **options):
        transport = Transport(api_url, token or fake.token("owner"), **{"clock": fake.clock, **options})
        request.addfinalizer(transport.close)
        return GitHub(transport, "owner", "project")

    return connect


def failure(call, *args):
    with pytest.raises(MiyabiError) as caught:
        call(*args)
    return caught.value


def titles(fake):
    return [item.title for item in fake.repositories["owner/project"].items.values()]


def test_etags_outlive_the_run_and_a_304_is_free(fake, connect, tmp_path):
    cache = tmp_path / "state" / "http.sqlite3"
    first = list(connect(cache=cache).issues())
    left = fake.remaining["owner"]
    assert list(connect(cache=cache).issues()) == first
    assert ([request.status for request in fake.requests], fake.remaining["owner"]) == ([200, 304], left)
    assert cache.stat().st_mode & 0o077 == 0
    assert fake.token("owner").encode() not in cache.read_bytes()


def test_a_dry_run_uses_the_cache_but_does_not_write_it(fake, connect, tmp_path):
    cache = tmp_path / "state" / "http.sqlite3"
    connect(cache=cache, writes=Writes(dry_run=True)).issue(1)
    assert not cache.parent.exists()
    connect(cache=cache).issue(1)
    before, dry = cache.read_bytes(), connect(cache=cache, writes=Writes(dry_run=True))
    dry.issue(1)
    assert (fake.requests[-1].status, dry.repository().name, cache.read_bytes()) == (304, "project", before)


def test_a_damaged_cache_is_only_a_miss(connect, tmp_path):
    (tmp_path / "cache").write_text("not a database" * 100)
    assert connect(cache=tmp_path / "cache").issue(1).title == "First"


def test_a_full_page_that_gains_a_successor_is_followed(connect):
    forge = connect(paced=False)
    for index in range(100):
        forge.create_comment(1, f"Comment {index}")
    assert len(forge.comments(1)) == 100
    forge.create_comment(1, "One more")
    assert [len(forge.comments(1)) for _ in range(2)] == [101, 101]


def test_reads_are_retried_with_back_off(fake, connect):
    events = []
    fake.fail("GET", 502)
    fake.fail("GET", REFUSE)
    assert connect(emit=events.append).issue(1).title == "First"
    assert fake.clock.slept == [0.5, 1]
    assert [(event.event, event.level) for event in events].count(("wait", "warning")) == 2
    assert (events[-1].level, events[-1].message) == ("debug", "GET /repos/owner/project/issues/1 200")
    fake.fail("GET", Reply(503, b"<html>Unicorn</html>"), times=6)
    error = failure(connect().issue, 1)
    assert (error.code, error.http.status_code, sum(fake.clock.slept[2:])) == (Code.NETWORK_ERROR, 503, 15.5)


@pytest.mark.parametrize(("fault", "made"), [(DROP, 1), (REFUSE, 0), (After(Reply(502)), 1), (500, 0)])
def test_a_write_with_no_clear_answer_is_not_repeated(fake, connect, fault, made):
    fake.fail("POST", fault)
    error = failure(connect().create_issue, "Second", "", [])
    assert (error.code, error.http.method) == (Code.OUTCOME_UNKNOWN, "POST")
    assert (len(fake.writes), titles(fake).count("Second")) == (1, made)


def test_a_failure_to_connect_is_a_network_error_even_for_a_write(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        forge = connect(f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert failure(forge.close_issue, 1).code is failure(forge.issue, 1).code is Code.NETWORK_ERROR


def test_a_401_is_an_auth_error_that_names_its_request(fake, connect):
    error = failure(connect(token="ghp_wrong").issue, 1)
    assert (error.code, error.http.status_code, error.http.request_id) == (
        Code.AUTH_INVALID_TOKEN,
        401,
        "FAKE:1",
    )
    assert (error.http.method, error.http.path) == ("GET", "/repos/owner/project/issues/1")
    assert "ghp_wrong" not in error.message
    assert "secret" not in failure(connect, fake.api_url, "secret\ntoken").message


def test_a_refusal_keeps_the_servers_words_and_code(fake, connect):
    fake.fail("PATCH", Reply(403, {"message": "No"}, {"X-Accepted-GitHub-Permissions": "issues=write"}))
    error = failure(connect().close_issue, 1)
    assert (error.code, "issues=write" in error.suggestion) == (Code.AUTH_INSUFFICIENT_PERMISSIONS, True)
    fake.fail("PATCH", Reply(422, {"message": "Failed", "errors": [{"field": "state", "code": "invalid"}]}))
    error = failure(connect().close_issue, 1)
    assert (error.code, error.http.server_code) == (Code.API_ERROR, "invalid")
    assert error.message.endswith("Failed: state invalid")
    fake.fail("GET", Reply(200, b"<html>Log in to the hotel's network</html>"))
    assert "not JSON" in failure(connect().issue, 1).message


def test_the_primary_limit_is_waited_out_only_up_to_max_wait(fake, connect):
    connect().issue(1)
    fake.remaining["owner"] = 0
    error = failure(connect().issue, 1)
    reset = iso(fake.clock.now() + timedelta(seconds=3601))
    assert (error.code, error.details, fake.clock.slept) == (Code.RATE_LIMITED, {"resetAt": reset}, [])
    assert connect(max_wait=4000).issue(1).number == 1
    assert fake.clock.slept == [3601]


def test_the_reset_time_is_read_by_the_servers_clock(fake, connect):
    ours = FakeClock(fake.clock.now() - timedelta(days=1))
    reset = str(int(fake.clock.now().timestamp()) + 5)
    fake.fail("GET", Reply(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}))
    connect(clock=ours).issue(1)
    assert ours.slept == [6]


def test_secondary_limits_obey_retry_after_or_back_off_from_a_minute(fake, connect):
    fake.fail("GET", Reply(429, TOO_FAST, {"Retry-After": "7"}))
    connect().issue(1)
    fake.fail("GET", Reply(403, TOO_FAST), times=3)
    connect(max_wait=float("inf")).issue(1)
    assert fake.clock.slept == [7, 60, 120, 240]
    fake.fail("GET", Reply(403, TOO_FAST), times=6)
    assert failure(connect(max_wait=float("inf")).issue, 1).code is Code.RATE_LIMITED


def test_a_graphql_limit_inside_a_200_is_a_limit(fake, connect):
    fake.fail("graphql", Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}))
    assert (connect().overview().open_issues, fake.clock.slept) == (1, [60])


@pytest.mark.parametrize("took_effect", [False, True])
def test_a_secondary_limit_in_a_batch_of_creates_makes_no_duplicate(fake, connect, took_effect):
    forge, limit, fake.lag = connect(), Reply(403, TOO_FAST, {"Retry-After": "1"}), 4
    forge.create_issue("Same", "", [])
    fake.fail("POST .*/issues$", After(limit) if took_effect else limit)
    fake.fail("POST .*/comments$", After(limit) if took_effect else limit)
    assert forge.create_issue("Same", "", []).number == 3
    forge.create_comment(1, "Once")
    assert (titles(fake), len(fake.repositories["owner/project"].comments)) == (["First", "Same", "Same"], 1)


def test_a_dozen_writes_go_at_once_and_a_batch_is_paced(fake, connect):
    forge = connect()
    for index in range(40):
        forge.create_comment(1, "Hello")
        assert fake.clock.slept == [] or index >= 12
    assert sum(fake.clock.slept) == pytest.approx(12)


def test_pacing_stays_within_80_a_minute_and_500_an_hour():
    pacer, times = Pacer(), [0.0]
    for _ in range(1200):
        times.append(pacer.turn(times[-1], creates=True))
        pacer.take(times[-1], creates=True)
    for allowed, seconds in ((80, 60), (500, 3600)):
        spans = [late - early for early, late in zip(times[1:], times[1 + allowed :], strict=False)]
        assert round(min(spans), 6) >= seconds


def test_cancelling_ends_a_wait(fake, connect):
    cancel = Cancel()
    fake.hook = lambda request: cancel.cancel() or Reply(429, TOO_FAST)
    with pytest.raises(CancelledError):
        connect(cancel=cancel).issue(1)


def test_a_renamed_repository_is_followed_by_reads_writes_and_git(fake, connect):
    fake.rename(fake.repositories["owner/project"], "team", "renamed")
    forge = connect()
    assert (forge.issue(1).title, forge.create_issue("Second", "", []).number) == ("First", 2)
    assert connect().create_issue("Third", "", []).number == 3
    assert forge.remote().url == f"{fake.url}/team/renamed.git"


def test_the_token_follows_no_redirect_or_link_to_another_host(fake, connect, tmp_path, env):
    with FakeGitHub(tmp_path / "other") as other:
        fake.fail("GET", Reply(301, {}, {"Location": f"{other.api_url}/user"}))
        assert failure(connect().issue, 1).code is Code.API_ERROR
        fake.fail("GET", Reply(200, [], {"Link": f'<{other.api_url}/user>; rel="next"'}))
        assert failure(list, connect().issues()).code is Code.API_ERROR
        assert other.requests == []
        remote = connect().remote()
        Git(tmp_path, env).with_settings(remote.settings).attempt("ls-remote", f"{other.url}/a/b.git")
        assert [request.headers.get("authorization") for request in other.requests] == [None]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"HTTPS_PROXY": "http://proxy:1"}, "http://proxy:1"),
        ({"https_proxy": "proxy:2", "HTTPS_PROXY": "http://proxy:1"}, "http://proxy:2"),
        ({"ALL_PROXY": "http://proxy:3", "HTTP_PROXY": "http://proxy:1"}, "http://proxy:3"),
        ({"HTTPS_PROXY": "http://proxy:1", "NO_PROXY": "other, .example.org"}, None),
        ({"HTTPS_PROXY": "http://proxy:1", "no_proxy": "git.example.org:443"}, None),
        ({"HTTPS_PROXY": "http://proxy:1", "NO_PROXY": "*"}, None),
        ({"HTTPS_PROXY": "http://proxy:1", "NO_PROXY": "ample.org,10.0.0.0/8"}, "http://proxy:1"),
    ],
)
def test_the_proxy_variables_are_read_as_curl_reads_them(env, expected):
    assert proxy_for(env, "https", "git.example.org", 443) == expected


@pytest.fixture
def secure(tmp_path):
    """A fake under a private authority, and the environment that trusts it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "git.example.invalid").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FakeGitHub(tmp_path / "secure", tls=context) as fake:
        fake.create_repository("owner", "project", private=True)
        yield fake, {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}


def test_a_private_authority_is_trusted_only_when_named(secure, connect, env, tmp_path):
    fake, trusting = secure
    error = failure(connect(fake.api_url, fake.token("owner")).repository)
    assert (error.code, "SSL_CERT_FILE" in error.suggestion) == (Code.NETWORK_ERROR, True)
    remote = connect(fake.api_url, fake.token("owner"), env=trusting).remote()
    assert Git(tmp_path, env).with_settings(remote.settings).attempt("ls-remote", remote.url).ok
    missing = {"SSL_CERT_FILE": str(tmp_path / "missing.pem")}
    assert failure(connect(fake.api_url, env=missing).repository).code is Code.INVALID_CONFIG


def test_requests_tunnel_through_the_proxy_which_never_sees_the_token(secure, connect):
    fake, trusting = secure
    asked = []

    def pipe(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Tunnel(StreamRequestHandler):
        def handle(self):
            asked.extend(iter(self.rfile.readline, b"\r\n"))
            with socket.create_connection(("127.0.0.1", httpx.URL(fake.url).port)) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                back = threading.Thread(target=pipe, args=(server, self.connection))
                back.start()
                pipe(self.connection, server)
                back.join()

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request).start()
        env = trusting | {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_address[1]}"}
        with Transport("https://git.example.invalid/api/v3", fake.token("owner"), env=env) as transport:
            assert GitHub(transport, "owner", "project").repository().private
    assert asked[0].startswith(b"CONNECT git.example.invalid:443")
    assert fake.token("owner").encode() not in b"".join(asked)
