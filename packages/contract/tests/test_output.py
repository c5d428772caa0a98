import json
from datetime import UTC, datetime
from io import StringIO

import pytest

from miyabi_contract import Code, MiyabiError, Output, choose_format

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ERROR = MiyabiError(Code.CONFLICT, "Two\nlines \x1b[2J", suggestion="Look")


def output(format, envelope="success"):
    return Output(StringIO(), StringIO(), format, envelope)


def test_the_default_is_pretty_only_for_a_person_at_a_terminal():
    assert choose_format(None, "success", terminal=True) == "pretty"
    assert choose_format(None, "success", terminal=False) == "json"
    assert choose_format(None, "ok", terminal=True) == "json"
    assert choose_format("table", "ok", terminal=False) == "table"


@pytest.mark.parametrize(
    ("format", "expected"),
    [("ndjson", '{"n":1}\n{"n":2}\n'), ("table", "N\n1\n2\n"), ("pretty", "N\n1\n2\n")],
)
def test_only_json_has_an_envelope(format, expected):
    out = output(format)
    out.result([{"n": 1}, {"n": 2}], "Two", NOW)
    assert (out.stdout.getvalue(), out.stderr.getvalue()) == (expected, "")


def test_ndjson_writes_each_record_before_the_next_is_made():
    out = output("ndjson")
    out.result((len(out.stdout.getvalue()) for _ in range(3)), "", NOW)
    assert out.stdout.getvalue() == "0\n2\n4\n"


def test_json_writes_nothing_of_a_listing_that_fails_halfway():
    out = output("json")
    with pytest.raises(ZeroDivisionError):
        out.result((1 / n for n in (1, 0)), "", NOW)
    assert out.stdout.getvalue() == ""


@pytest.mark.parametrize("envelope", ["success", "ok"])
@pytest.mark.parametrize("format", ["json", "ndjson"])
def test_a_failure_is_one_line_of_stderr_and_reaches_stdout_only_in_default_json(format, envelope):
    out = output(format, envelope)
    out.failure(ERROR, NOW)
    (line,) = out.stderr.getvalue().splitlines(keepends=True)
    assert json.loads(line)["error"]["message"] == ERROR.message
    assert out.stdout.getvalue() == (line if (format, envelope) == ("json", "success") else "")


def test_a_failure_is_written_once_when_both_streams_are_one_file(tmp_path):
    path = tmp_path / "both"
    with path.open("a") as stdout, path.open("a") as stderr:
        Output(stdout, stderr).failure(ERROR, NOW)
    assert json.loads(path.read_text())["success"] is False


@pytest.mark.parametrize("format", ["table", "pretty"])
def test_a_person_gets_the_message_and_the_suggestion(format):
    out = output(format)
    out.failure(ERROR, NOW)
    assert (out.stdout.getvalue(), out.stderr.getvalue()) == (
        "",
        "error: Two\nlines \\u001b[2J\nhint: Look\n",
    )
