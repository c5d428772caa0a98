import json
import runpy
from pathlib import Path

import anyio
import pytest
from hypothesis import given, settings, strategies as st
from jsonschema import Draft202012Validator
from mcp import Client, MCPError

from miyabi_mcp import open_server

program = runpy.run_path(str(Path(__file__).with_name("toy_program.py")))["program"]


def talk(conversation, seen=None, read_only=False):
    async def main():
        with open_server(program([] if seen is None else seen), read_only=read_only) as server:
            async with Client(server) as client:
                return await conversation(client)

    return anyio.run(main)


def call(name, arguments, seen=None, read_only=False):
    return talk(lambda client: client.call_tool(name, arguments), seen, read_only)


def tools(read_only=False):
    return {tool.name: tool for tool in talk(lambda client: client.list_tools(), read_only=read_only).tools}


def error_of(result):
    assert result.is_error
    assert json.loads(result.content[0].text) == result.structured_content
    error = result.structured_content["error"]
    return error["code"], error.get("param")


def test_a_command_becomes_a_tool_with_typed_arguments():
    echo = tools()["toy_echo"]
    Draft202012Validator.check_schema(echo.input_schema)
    assert echo.description == "Say it back."
    assert echo.input_schema["required"] == ["first"]
    properties = echo.input_schema["properties"]
    assert list(properties) == ["text", "tag", "count", "ratio", "size", "at", "loud", "v", "first", "rest"]
    assert properties["text"] == {"type": "string", "description": "Any text."}
    assert properties["count"] == {"type": "integer", "minimum": 1, "maximum": 9, "default": 2}
    assert properties["size"] == {"type": "string", "enum": ["s", "m"]}


def test_every_kind_of_parameter_reaches_the_command():
    sent = {
        "tag": ["a", "b"],
        "count": 3.0,
        "ratio": 0.5,
        "at": ["-x", -1],
        "loud": False,
        "v": 2,
        "size": None,
    }
    got = call("toy_echo", {**sent, "text": "", "first": "1", "rest": ["2", "3"]}).structured_content
    assert got == {**sent, "wording": "", "first": "1", "rest": ["2", "3"], "colour": None}


words = st.sampled_from(["--", "-", "--help", "-t", "--quiet", "--text=x", "=", " "]) | st.text(
    st.characters(exclude_characters="\0", exclude_categories=["Cs"])
)


@settings(max_examples=40)
@given(words, words, st.lists(words, max_size=3))
def test_a_value_stays_a_value_whatever_it_starts_with(text, first, rest):
    got = call("toy_echo", {"text": text, "tag": rest, "first": first, "rest": rest}).structured_content
    assert (got["wording"], got["tag"], got["first"], got["rest"], got["loud"]) == (
        text,
        rest,
        first,
        rest,
        True,
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ("INVALID_ARGUMENT", "first")),
        ({"first": 1}, ("INVALID_ARGUMENT", "first")),
        ({"first": "a\0"}, ("INVALID_ARGUMENT", None)),
        ({"first": "a", "bogus": 1}, ("UNKNOWN_FLAG", "bogus")),
        ({"first": "a", "colour": "red"}, ("UNKNOWN_FLAG", "colour")),
        ({"first": "a", "count": "3"}, ("INVALID_FLAG_VALUE", "count")),
        ({"first": "a", "count": 10}, ("INVALID_FLAG_VALUE", "count")),
        ({"first": "a", "ratio": 0}, ("INVALID_FLAG_VALUE", "ratio")),
        ({"first": "a", "tag": "x"}, ("INVALID_FLAG_VALUE", "tag")),
    ],
)
def test_bad_arguments_never_reach_the_program(arguments, expected):
    seen = []
    assert error_of(call("toy_echo", arguments, seen)) == expected
    assert seen == []


@pytest.mark.parametrize(
    "arguments",
    [{}, {"confirm": False}, {"confirm": "true"}, {"confirm": 1}, {"dry_run": False}, {"bogus": 1}],
)
def test_a_write_needs_confirm_before_anything_else_is_looked_at(arguments):
    seen = []
    assert error_of(call("toy_lamp_switch_on", arguments, seen)) == ("CONFIRMATION_REQUIRED", "confirm")
    assert seen == []


def test_a_dry_run_that_is_not_a_boolean_does_not_slip_past_the_guard():
    seen = []
    assert error_of(call("toy_lamp_switch_on", {"dry_run": "no"}, seen)) == ("INVALID_FLAG_VALUE", "dry_run")
    assert seen == []


def test_confirm_stays_out_of_the_argv_and_only_writes_need_it():
    seen = []
    call("toy_lamp_switch_on", {"confirm": True, "level": 3}, seen)
    call("toy_lamp_switch_on", {"dry_run": True}, seen)
    call("toy_lamp_scan", {}, seen)
    assert call("toy_lamp_scan", {"mend": True}, seen).is_error
    assert seen == [["lamp", "switch-on", "--level=3"], ["lamp", "switch-on", "--dry-run"], ["lamp", "scan"]]


def test_annotations_follow_what_a_tool_can_do():
    hints = {
        name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for name, t in tools().items()
    }
    assert hints["toy_echo"] == (True, False)
    assert hints["toy_lamp_scan"] == (False, False)
    assert hints["toy_lamp_switch_on"] == (False, True)


def test_a_read_only_server_offers_only_the_reading_part_of_each_command():
    offered = tools(read_only=True)
    assert "toy_lamp_switch_on" not in offered
    assert all(tool.annotations.read_only_hint for tool in offered.values())
    assert offered["toy_lamp_scan"].input_schema["properties"] == {}
    assert call("toy_lamp_wire", {"check": True}, read_only=True).structured_content == {"check": True}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("toy_lamp_switch_on", {"confirm": True}),
        ("toy_lamp_scan", {"mend": True}),
        ("toy_lamp_scan", {"mend": True, "confirm": True}),
        ("toy_lamp_scan", {"save_to": "file"}),
        ("toy_lamp_wire", {}),
        ("toy_lamp_wire", {"check": False}),
    ],
)
def test_a_read_only_server_has_no_way_to_write(name, arguments):
    seen = []
    assert call(name, arguments, seen, read_only=True).is_error
    assert seen == []


def test_failures_are_results_and_the_server_lives_on():
    async def conversation(client):
        failed = [await client.call_tool("toy_fail", {"how": how}) for how in ("exit", "bug", "refuse")]
        return (
            *failed,
            await client.call_tool("toy_nope", {}),
            await client.call_tool("toy_rows", {"count": 1}),
        )

    exited, bug, refused, unknown, fine = talk(conversation)
    assert error_of(exited) == error_of(bug) == ("INTERNAL_ERROR", None)
    assert (refused.is_error, refused.content[0].text) == (True, "no")
    assert error_of(unknown) == ("UNKNOWN_COMMAND", None)
    assert not fine.is_error
    assert "_truncated" not in fine.structured_content


def test_a_long_list_is_cut_and_its_pages_give_back_every_item():
    async def conversation(client):
        result = await client.call_tool("toy_rows", {"count": 1000})
        assert len(result.content[0].text) < 25_000
        rows, [cut] = result.structured_content["data"]["rows"], result.structured_content["_truncated"]
        assert (cut["path"], cut["shown"], cut["total"]) == ("/data/rows", len(rows), 1000)
        uri = cut["next"]
        while uri:
            page = json.loads((await client.read_resource(uri)).contents[0].text)
            rows, uri = rows + page["items"], page["next"]
        return rows

    assert [row["n"] for row in talk(conversation)] == list(range(1000))


def test_documents_are_resources():
    async def conversation(client):
        [listed] = (await client.list_resources()).resources
        with pytest.raises(MCPError, match="No resource"):
            await client.read_resource("toy://results/9/2")
        return (await client.read_resource(listed.uri)).contents[0].text

    assert talk(conversation) == "# Toy\n"
