"""The proxy and the relay by themselves, on loopback. `test_network.py` has them around bubblewrap."""

import http.client
import socket
from contextlib import closing, contextmanager

import pytest

from miyabi_workspace import can_relay, parse_host, relay
from miyabi_workspace.sandbox.outbound import proxy_for
from miyabi_workspace.sandbox.proxy import Proxy
from miyabi_workspace.sandbox.serving import serving
from support.model import scripted_model
from support.servers import web_server


@contextmanager
def proxy_of(hosts, env):
    proxy = Proxy([parse_host(host) for host in hosts], env)

    async def begin(server):
        server.listen(listener, proxy.serve)

    with socket.create_server(("127.0.0.1", 0)) as listener, serving(begin):
        yield f"127.0.0.1:{listener.getsockname()[1]}", proxy.refused


def ask(server, target, tunnel=None, **request):
    with closing(http.client.HTTPConnection(server, timeout=20)) as connection:
        if tunnel:
            connection.set_tunnel(tunnel)
        connection.request("POST" if "body" in request else "GET", target, **request)
        with connection.getresponse() as answer:
            return answer.status, answer.read().decode()


def test_it_goes_on_through_the_users_proxy_except_to_loopback_and_says_what_went_wrong():
    with web_server() as local, web_server() as theirs:
        with proxy_of([local.host, "api.test"], {"ALL_PROXY": theirs.host}) as (ours, refused):
            answers = [
                ask(ours, "/", local.host),
                ask(ours, "/", "api.test:443"),
                ask(ours, "http://API.test./a?b"),
            ]
            assert answers == [(200, "reached")] * 3
            assert (ask(ours, "/")[0], ask(ours, "http://api.test@other.test/")[0]) == (400, 403)
        assert [target for target, _ in theirs.seen] == ["CONNECT api.test:443", "/", "http://api.test/a?b"]
        assert refused == ["other.test"]
        socks = {"ALL_PROXY": f"socks5://{theirs.host}"}
        with proxy_of(["api.test"], socks) as (ours, refused):
            status, text = ask(ours, "http://api.test/")
        assert (status, "speaks socks5" in text, refused) == (502, True, [])
        assert not can_relay("https://api.test", socks)


@pytest.mark.parametrize(
    ("exempt", "direct"),
    [
        ("*", {"a.test", "b.a.test", "ba.test", "10.1.2.3"}),
        ("x.test, .a.test", {"a.test", "b.a.test"}),
        ("10.0.0.0/8,ba.test:443,a.test:80,<local>", {"10.1.2.3", "ba.test"}),
    ],
)
def test_the_users_exceptions_are_kept(exempt, direct):
    env = {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": exempt}
    names = ("a.test", "b.a.test", "ba.test", "10.1.2.3")
    assert {name for name in names if not proxy_for(env, "https", name, 443)} == direct


def test_the_relay_carries_a_large_request_with_the_key_in_place_of_its_stand_in():
    with scripted_model([{"text": "done"}]) as model, relay(f"{model.url}/v1", ["decoy-key\n"], {}) as opened:
        headers, body = {"x-api-key": opened.stand_ins["decoy-key\n"]}, f'{{"text": "{"x" * 3_000_000}"}}'
        status, text = ask(str(opened.host), "/v1/messages", body=body, headers=headers)
        assert ask(str(opened.host), "/v1/messages", body="{}")[0] == 403
    [request] = model.requests
    assert (status, "done" in text, opened.url.endswith("/v1")) == (200, True, True)
    assert (request["headers"]["x-api-key"], len(request["body"]["text"])) == ("decoy-key", 3_000_000)
