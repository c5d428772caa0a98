import json

import pytest
from hypothesis import given, settings, strategies as st

from miyabi_contract import MiyabiError
from miyabi_discover import mermaid, read_flows
from support.cli import miyabi
from support.flows import broker, house, node, subflow, tab, variables

SECRET = "hunter2-Zq81"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("flows") / "flows.json"


@pytest.fixture(scope="module")
def read(path):
    def run(document):
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        return read_flows(path)

    return run


def kinds(inventory, *wanted):
    return [(f.kind, f.node_id) for f in inventory.findings if not wanted or f.kind in wanted]


def reaches(inventory):
    return {source.node_id: source.reaches for source in (*inventory.actions, *inventory.entry_points)}


HOME = [
    tab(),
    broker(birthTopic="hub/online", willTopic="hub/offline"),
    node("init", "initMiakapi", home="villa", coordID="c1", coordSecret=SECRET),
    node("vars", "commitVariables", values={"global.": {"type": "str"}, "a b.é": {"type": "jsonata"}}),
    node("open", "onUserAction", "check", inputID="door.open", allowedGroups=[]),
    node("heat", "onUserAction", "push", inputID="heat*", allowedGroups=["adults"]),
    node("check", "function", "door"),
    node("door", "mqtt out", topic="door/set", broker="broker"),
    node("push", "sendPushNotif", name="Heat", adminOnly=True),
    node("all", "mqtt in", "vars", topic="sensors/+/temp", broker="broker"),
]


def test_a_house_is_inventoried_with_no_repository_token_or_configuration(tmp_path):
    (tmp_path / "flows.json").write_text(json.dumps(HOME))
    (tmp_path / ".miyabi.toml").write_text("[")
    data = miyabi(tmp_path, "discover", "--flows", "flows.json").data
    assert (data["nodeCount"], data["unmodelled"]) == (10, [{"type": "function", "count": 1}])
    assert data["flows"] == [{"id": "tab", "label": "Home", "disabled": False, "nodeCount": 8}]
    assert [(f["kind"], f["severity"], f["nodeId"]) for f in data["findings"]] == [
        ("secret_in_export", "critical", "init"),
        ("unrestricted_action", "critical", "open"),
        ("name_needs_rename", "attention", "vars"),
        ("name_needs_rename", "attention", "heat"),
        ("broker_without_tls", "attention", "broker"),
        ("wildcard_subscription", "note", "all"),
    ]
    assert [(a["inputId"], a["allowedGroups"], a["reaches"], a["unmodelled"]) for a in data["actions"]] == [
        ("door.open", [], ["door"], ["function"]),
        ("heat*", ["adults"], ["push"], []),
    ]
    assert [(v["path"], v["source"], v["legalName"]) for v in data["variables"]] == [
        ("a b.é", "jsonata", True),
        ("global.", "literal", False),
    ]
    assert data["brokers"][0]["publishes"] == ["door/set", "hub/offline", "hub/online"]
    assert (data["homes"][0]["secretInExport"], data["notifications"][0]["adminOnly"]) == (True, True)
    pretty = miyabi(tmp_path, "discover", "--flows", "flows.json", "--format", "pretty").stdout
    assert "door.open  everyone  mqtt door/set" in pretty
    drawn = miyabi(tmp_path, "discover", "--flows", "flows.json", "--mermaid", "--format", "pretty").stdout
    assert drawn.startswith("flowchart LR\n")
    assert '  a0(["action door.open<br>everyone"]):::open\n' in drawn
    assert '  e1["mqtt door/set"]\n' in drawn
    assert "  a0 --> e1\n" in drawn


def test_names_stay_text_in_the_diagram(read):
    drawn = mermaid(read([node("a", "exec", command='"]; click a "<b>`x`\n%%', addpay=False)]))
    assert '["exec #34;#93;#59; click a #34;#60;b#62;#96;x#96; #37;#37;"]' in drawn


@pytest.mark.parametrize("flags", [["--mermaid"], ["--create-issues"], ["--flows", "x", "--limit", "3"]])
def test_a_flag_that_would_do_nothing_is_refused(tmp_path, flags):
    assert miyabi(tmp_path, "discover", *flags).error["code"] == "MISSING_REQUIRED_FLAG"


def test_every_shape_and_way_of_saving_gives_the_same_result(read):
    flat, text = read(HOME), json.dumps(HOME, indent=4, ensure_ascii=False)
    for saved in (text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode(), text.encode("utf-16")):
        assert read(saved) == flat
    assert read({"rev": "1", "flows": HOME}) == flat
    assert read({"id": "tab", "label": "Home", "nodes": HOME[1:]}).findings == flat.findings
    inner = subflow("s", nodes=[node("m", "exec", z="s")])
    assert read({"id": "global", "configs": [broker()], "subflows": [inner]}).node_count == 3
    single = read({"id": "t", "disabled": True, "nodes": [node("i", "subflow:s")], "subflows": [inner]})
    assert [(effect.node_id, effect.disabled) for effect in single.effects] == [("i/m", True)]


def test_odd_entries_are_counted_and_reported(read):
    odd = [tab(), 7, None, {"id": "a"}, {"type": "exec"}, node("p", "x", __proto__=1), node("p", "exec")]
    found = read(odd)
    assert {c.type: c.count for c in found.unmodelled} == {"(not a node)": 2, "(no type)": 1, "x": 1}
    assert [kind for kind, _ in kinds(found)] == ["malformed_node"] * 4 + ["duplicate_id"]
    assert [effect.node_id for effect in found.effects] == ["(entry 5)", "p"]


def test_topics_are_read_as_node_red_reads_them(read):
    found = read(
        [
            tab(),
            tab("off", disabled=True),
            broker(broker="mqtts://hub.lan", usetls=True, verifyservercert=True),
            node("dynamic", "mqtt in", topic="stale/#", inputs=1, broker="broker"),
            node("empty", "mqtt in", topic="", broker="broker"),
            node("msg", "mqtt out", topic="", broker="broker"),
            node("bad", "mqtt in", topic="a/#/b", broker="broker"),
            node("plus", "mqtt out", topic="a/+", broker="broker"),
            node("blank", "mqtt in", topic="a", broker=""),
            node("asleep", "mqtt in", z="off", topic="$share/g/#", broker="broker"),
            node("d", "mqtt out", topic="b", broker="gone", d=True),
        ]
    )
    assert [(t.topic, t.direction, t.broker, t.wildcard, t.disabled) for t in found.topics] == [
        (None, "subscribe", "broker", False, False),
        ("", "subscribe", "broker", False, False),
        (None, "publish", "broker", False, False),
        ("a/#/b", "subscribe", "broker", True, False),
        ("a/+", "publish", "broker", False, False),
        ("a", "subscribe", None, False, False),
        ("$share/g/#", "subscribe", "broker", True, True),
        ("b", "publish", None, False, True),
    ]
    assert {f.node_id: (f.kind, f.severity) for f in found.findings} == {
        "dynamic": ("dynamic_target", "note"),
        "empty": ("invalid_topic", "attention"),
        "msg": ("dynamic_target", "note"),
        "bad": ("invalid_topic", "attention"),
        "plus": ("invalid_topic", "attention"),
        "blank": ("dangling_reference", "attention"),
        "asleep": ("wildcard_subscription", "note"),
        "d": ("dangling_reference", "note"),
    }


@pytest.mark.parametrize(
    ("fields", "expected", "finding"),
    [
        ({"broker": "", "port": "9"}, ("localhost", 1883, False), "broker_without_tls"),
        ({"port": "", "usetls": True}, ("hub.lan", 1883, True), "unverified_certificate"),
        ({"port": 8883, "usetls": True, "tls": "checked"}, ("hub.lan", 8883, True), None),
        ({"usetls": True, "tls": "gone"}, ("hub.lan", 1883, True), "dangling_reference"),
        ({"broker": "mqtt://hub:99", "usetls": True}, ("hub", 99, False), "broker_without_tls"),
        ({"url": "wss://[fd00::1]/mqtt"}, ("fd00::1", 443, True), "unverified_certificate"),
        ({"broker": "${HOST}", "port": "x"}, ("${HOST}", None, False), "unresolved_variable"),
    ],
)
def test_a_brokers_address_and_encryption(read, fields, expected, finding):
    found = read([broker(**fields), {"id": "checked", "type": "tls-config", "verifyservercert": True}])
    assert (found.brokers[0].host, found.brokers[0].port, found.brokers[0].tls) == expected
    assert [kind for kind, _ in kinds(found)] == ([finding] if finding else [])


@pytest.mark.parametrize(
    "entry",
    [
        broker("n", broker=f"mqtts://ana:{SECRET}@hub.lan"),
        broker("n", broker=f"mqtts://ana:x/y@{SECRET}@hub.lan"),
        broker("n", broker=f"ana:{SECRET}@hub.lan"),
        broker("n", name=f"pw {SECRET}", credentials={"user": "ana", "password": SECRET}),
        node("n", "http request", url=f"https://example.org/?a=1&api_key={SECRET}"),
        node(
            "n",
            "http request",
            headers=[{"keyType": "Authorization", "valueType": "other", "valueValue": SECRET}],
        ),
        node("n", "exec", command=f"curl -s -u ana:{SECRET} https://example.org"),
        node("n", "exec", command="mosquitto_pub -t a -P", addpay="", append=SECRET),
        node("n", "function", func=f"const apiKey = '{SECRET}';"),
        node("n", "change", rules=[{"t": "set", "p": "password", "to": SECRET, "tot": "str"}], d=True),
        node("n", "other", z="unused", settings={"accessToken": SECRET}),
        tab("n", label=SECRET, env=variables(DB_PASSWORD=SECRET)),
    ],
)
def test_cleartext_credentials_are_found_and_never_shown(read, entry):
    found = read([subflow("unused"), entry])
    assert (found.findings[0].kind, found.findings[0].severity) == ("cleartext_credential", "critical")
    assert found.findings[0].node_id == "n"
    assert SECRET not in found.model_dump_json() + mermaid(found) + repr(found)


def test_a_deploy_bodys_credentials_are_found(read):
    found = read({"flows": [broker(name=SECRET)], "credentials": {"broker": {"password": SECRET}}})
    assert kinds(found)[0] == ("cleartext_credential", "broker")
    assert found.brokers[0].name == "[hidden]"


def test_what_only_stands_for_a_secret_is_no_leak(read):
    safe = [
        tab(env=[{"name": "KEPT", "type": "cred"}]),
        node("a", "initMiakapi", coordSecret="${FROM_THE_PROCESS}"),
        node("b", "initMiakapi", coordSecret="${KEPT}"),
        node("c", "x", credentials={"user": "ana", "password": "__PWRD__", "has_password": True}),
        node("d", "x", token="payload.token", tokenType="msg", bypass="yes", password=""),
        node("e", "function", func="const token = flow.get('token');\nmsg.h = 'Bearer ' + token;"),
        node("f", "http request", url="https://example.org/?token={{{token}}}"),
        node("g", "function", func="msg.url = 'token='+token+'&a=1' + 'secret=' + s + '&b';"),
    ]
    assert kinds(read(safe)) == []


@pytest.mark.parametrize("secret", ["+Zq81/ab=", " padded", "a${b", "x", 1234])
def test_any_coordinator_secret_is_a_leak(read, secret):
    assert kinds(read([tab(), node("a", "initMiakapi", coordSecret=secret)])) == [("secret_in_export", "a")]


def test_a_variable_whose_value_is_in_the_export_is_a_leak(read):
    found = read([tab(env=variables(X=SECRET)), node("a", "initMiakapi", coordSecret="${X}", home="${X}")])
    assert kinds(found) == [("secret_in_export", "a")]
    assert found.homes[0].home_id == "[hidden]"


def test_variables_resolve_from_the_inside_out_for_each_instance(read):
    def use(id, topic, **fields):
        return node(id, "mqtt out", topic=topic, broker="broker", **fields)

    found = read(
        [
            {"id": "all", "type": "global-config", "env": variables(A="global", B="global")},
            tab(env=variables(B="tab", C="tab", ROOM="hall")),
            broker(),
            node("outer", "group", env=variables(C="group")),
            node("inner", "group", g="outer"),
            use("a", "${A}"),
            use("b", "$(B)"),
            use("c", "${C}", g="inner"),
            use("up", "${$parent.B}"),
            use("part", "home/${ROOM}"),
            use("unknown", "${NOWHERE}"),
            subflow(
                "s", env=[*variables(T="default"), {"name": "VIA", "type": "conf-type", "value": "broker"}]
            ),
            node("m", "mqtt out", z="s", topic="${T}", broker="${VIA}"),
            node("one", "subflow:s"),
            node("two", "subflow:s", env=[{"name": "T", "type": "env", "value": "${ROOM}/${C}"}], g="outer"),
            node("three", "subflow:s", env=variables(T="${ROOM}"), d=True),
            subflow("idle"),
            use("never", "x", z="idle"),
        ]
    )
    assert {topic.node_id: topic.topic for topic in found.topics} == {
        "a": "global",
        "b": "tab",
        "c": "group",
        "up": "global",
        "part": "home/${ROOM}",
        "unknown": "${NOWHERE}",
        "one/m": "default",
        "two/m": "hall/group",
        "three/m": "hall",
    }
    assert {topic.broker for topic in found.topics} == {"broker"}
    assert [topic.node_id for topic in found.topics if topic.disabled] == ["three/m"]
    assert kinds(found)[1:] == [("unresolved_variable", "unknown"), ("unused_subflow", "idle")]
    assert {count.type: count.count for count in found.modelled}["subflow instance"] == 3


def test_entry_points_and_effects_are_described(read):
    found = read(
        [
            node("a", "http in", url="door", method="post"),
            node("b", "inject", repeat="5", crontab="* * * * *"),
            node("c", "inject", repeat="", crontab="0 7 * * *"),
            node("d", "inject", once=True),
            node("e", "onUserLogin"),
            node("f", "exec", command="reboot", addpay="", append="-f"),
            node("g", "http request", method="use", url=""),
            node("h", "api-call-service", domain="lock", service="open", entityId=["lock.a", "lock.b"]),
            node("i", "reconnectMiakapi"),
        ]
    )
    assert [(one.kind, one.detail) for one in (*found.entry_points, *found.effects)] == [
        ("http", "POST /door"),
        ("schedule", "every 5 s"),
        ("schedule", "0 7 * * *"),
        ("startup", ""),
        ("event", ""),
        ("exec", "reboot -f"),
        ("http", "msg.method msg.url"),
        ("home_assistant", "lock.open lock.a, lock.b"),
        ("miakapi", "reconnect"),
    ]


def test_messages_are_followed_through_links_and_stop_at_disabled_nodes(read):
    found = read(
        [
            tab(),
            node("a", "inject", "out gone"),
            node("out", "link out", links=[]),
            node("in", "link in", "x", links=["out"]),
            node("b", "inject", "call"),
            node("call", "link call", "after", links="routine"),
            node("routine", "link in", "y"),
            node("y", "exec", "back"),
            node("back", "link out", mode="return", links=["in"]),
            node("c", "inject", "off"),
            node("off", "junction", "x", d=True),
            node("d", "inject", "any"),
            node("any", "link call", linkType="dynamic"),
            node("x", "exec"),
            node("after", "exec"),
        ]
    )
    assert reaches(found) == {"a": ("x",), "b": ("y", "after"), "c": (), "d": ("y", "x")}
    assert kinds(found) == [("dangling_reference", "a"), ("dynamic_target", "any")]


def test_instances_and_their_outputs_are_kept_apart(read):
    found = read(
        [
            tab(),
            subflow("s", "act", ("act", 0), ("timer", 0), ("s", 0)),
            node("act", "exec", z="s"),
            node("timer", "inject", z="s"),
            subflow("wrap", "nested", ("nested", 1)),
            node("nested", "subflow:s", z="wrap"),
            node("a", "inject", "one"),
            node("one", "subflow:s", "p", "q", "r"),
            node("two", "subflow:wrap", "p"),
            node("b", "inject", "lost"),
            node("lost", "subflow:gone", "r"),
            *(node(name, "exec") for name in "pqr"),
        ]
    )
    assert reaches(found) == {
        "a": ("one/act", "p", "r"),
        "one/timer": ("q",),
        "two/nested/timer": ("p",),
        "b": ("r",),
    }
    assert kinds(found) == [("dangling_reference", "lost")]


def test_a_chain_longer_than_the_stack_is_followed(read):
    chain = [node(str(n), "junction", str(n + 1)) for n in range(3000)]
    assert reaches(read([node("a", "inject", "0"), *chain, node("3000", "exec")])) == {"a": ("3000",)}


@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_reach_agrees_with_a_plain_search_on_any_graph(read, graph):
    entries = [node(str(n), "exec", " ".join(map(str, targets))) for n, targets in enumerate(graph)]
    found = reaches(read([*entries, *(node(f"in{n}", "inject", str(n)) for n in range(8))]))
    for start in range(8):
        seen = {start}
        for _ in range(8):
            seen |= {target for vertex in seen for target in graph[vertex]}
        assert found[f"in{start}"] == tuple(map(str, sorted(seen)))


def nested(levels, width):
    members = [node(f"i{n}.{k}", f"subflow:s{n + 1}", z=f"s{n}") for n in range(levels) for k in range(width)]
    return [*(subflow(f"s{n}") for n in range(levels + 1)), *members, node("top", "subflow:s0")]


def doubling():
    value = [{"name": "V", "type": "env", "value": "${V}${V}"}]
    groups = [node(f"g{n}", "group", g=f"g{n - 1}", env=value) for n in range(30)]
    return [tab(env=variables(V="x")), *groups]


BAD = {
    "empty": (b" \n", "INVALID_FILE", "is empty"),
    "cut in a string": (json.dumps(HOME).encode()[:250], "INVALID_FILE", "is truncated"),
    "cut after a node": (json.dumps(HOME).encode()[:-1], "INVALID_FILE", "is truncated"),
    "cut in a word": (b'[{"d": tr', "INVALID_FILE", "is truncated"),
    "stray comma": (b'[{"id": "a"},\n,{}]', "INVALID_FILE", "at line 2, column 1"),
    "web page": (b"<!DOCTYPE html>", "INVALID_FILE", "web page"),
    "latin-1": ('["é"]'.encode("latin-1"), "INVALID_FILE", "not UTF-8"),
    "long number": (b"[" + b"1" * 5000 + b"]", "INVALID_FILE", "number too long"),
    "credentials": ({"$": "0a1b"}, "INVALID_FILE", "credentials file"),
    "package.json": ({"name": "x"}, "INVALID_FILE", "not a Node-RED export"),
    "other list": ([{"title": "x"}], "INVALID_FILE", "id and type"),
    "recursive": ([subflow("s"), node("i", "subflow:s", z="s")], "INVALID_FILE", "contains itself: s > s"),
    "deep JSON": (b"[" * 101 + b"]" * 101, "INPUT_TOO_LARGE", "100 levels"),
    "deeper JSON": (b"[" * 200_000, "INPUT_TOO_LARGE", "100 levels"),
    "deep subflows": (nested(40, 1), "INPUT_TOO_LARGE", "nest more than 32"),
    "exploding subflows": (nested(25, 2), "INPUT_TOO_LARGE", "expand to more than 200,000"),
    "exploding variable": (doubling(), "INPUT_TOO_LARGE", "65,536 characters"),
    "circular groups": ([node("a", "group", g="a")], "INPUT_TOO_LARGE", "contain one another"),
    "many nodes": ([0] * 200_001, "INPUT_TOO_LARGE", "200,000 nodes"),
}


@pytest.mark.parametrize(("document", "code", "cause"), BAD.values(), ids=BAD)
def test_bad_input_is_refused_with_its_cause(read, document, code, cause):
    with pytest.raises(MiyabiError, match=cause) as refused:
        read(document)
    assert refused.value.code.name == code


def test_a_missing_or_oversized_file_exits_3(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(32 * 2**20 + 1)
    for name, code in {
        "big.json": "INPUT_TOO_LARGE",
        "no.json": "FILE_NOT_FOUND",
        ".": "INVALID_FILE",
    }.items():
        ran = miyabi(tmp_path, "discover", "--flows", name)
        assert (ran.code, ran.error["code"]) == (3, code)


BASE = [
    *HOME,
    *house(14)[2:],
    node("g", "group", env=variables(A="b")),
    node("call", "link call", links=["link0"], g="g"),
    node("x", "exec", command="ls", addpay="payload"),
    node("h", "api-call-service", entityId=["a"], credentials={"token": "abcd"}),
    node("c", "cronplus", options=[{"expression": "* * * * *"}]),
]
WORDS = st.sampled_from(
    sorted({str(word) for entry in BASE for word in (entry["id"], entry["type"], *entry)})
)
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.sampled_from(["", "${A}", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.integers(0, len(BASE) - 1), st.integers(0, 20), ANY), max_size=8),
    st.lists(ANY, max_size=2),
)
def test_nothing_is_dropped_and_nothing_crashes(path, damage, extra):
    entries = [dict(entry) for entry in BASE]
    for index, field, value in damage:
        entries[index][list(entries[index])[field % len(entries[index])]] = value
    path.write_text(json.dumps(entries + extra))
    ran = miyabi(path.parent, "discover", "--flows", path.name, "--mermaid")
    if ran.code:
        assert "contain" in ran.error["message"]  # The damage made a subflow or a group hold itself.
        return
    data = ran.data
    assert sum(one["count"] for one in data["modelled"] + data["unmodelled"]) == data["nodeCount"]
    assert data["nodeCount"] == len(entries + extra)
    effects = {effect["nodeId"] for effect in data["effects"]}
    assert all(set(source["reaches"]) <= effects for source in data["actions"] + data["entryPoints"])
