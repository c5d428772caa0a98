import json
import unicodedata

import pytest
from hypothesis import example, given, strategies as st

from miyabi_contract import counted, decoded, dollars, one_line, outline, printable, table, to_json

BIDI = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
texts = st.text(
    st.characters(codec="utf-8") | st.sampled_from("\x1b\x07\r\n\x85\x9b\u2028\u2029\udc80" + BIDI),
    max_size=12,
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def harmless(text):
    return all(c in "\t\n" or (unicodedata.category(c) not in ("Cc", "Cs") and c not in BIDI) for c in text)


@given(texts)
def test_no_text_can_drive_a_terminal(text):
    assert harmless(printable(text))
    assert printable(printable(text)) == printable(text)
    assert harmless(one_line(text))
    assert len(one_line(text).splitlines()) <= 1


@given(values)
def test_no_rendering_can_drive_a_terminal(value):
    assert harmless(table(value) + outline(value) + to_json(value, indent=2))


@given(values)
@example("a\u2028b\u2029c\x85d\r\n")
def test_compact_json_is_one_line_and_loses_nothing(value):
    (line,) = to_json(value).splitlines()
    assert json.loads(line) == value


def test_ordinary_text_is_left_alone():
    assert printable("雅 é\t👩\u200d💻\r\nسلم") == "雅 é\t👩\u200d💻\nسلم"


def test_a_table_flattens_records_and_fills_gaps():
    records = [{"n": 1, "by": {"login": "a"}, "labels": ["x", "y"]}, {"n": 22, "draft": True}]
    assert table(records).splitlines() == [
        "N   BY.LOGIN  LABELS  DRAFT",
        "1   a         x, y",
        "22                    true",
    ]
    assert table([]) == ""


def test_columns_line_up_after_wide_and_combining_characters():
    rows = table([{"name": name, "n": 1} for name in ("雅雅", "cafe\u0301")]).splitlines()
    assert rows == ["NAME  N", "雅雅  1", "cafe\u0301  1"]


def test_an_outline_nests_and_leaves_out_what_is_empty_but_not_zero():
    value = {"repo": {"name": "a", "url": None}, "open": 0, "draft": False, "labels": [], "pulls": [{"n": 1}]}
    assert outline(value).splitlines() == [
        "repo:",
        "  name: a",
        "open: 0",
        "draft: false",
        "pulls:",
        "  N",
        "  1",
    ]


def test_counts_and_prices_read_alike_everywhere():
    assert [counted(number, "test") for number in (0, 1, 2)] == ["0 tests", "1 test", "2 tests"]
    assert list(map(dollars, (0, 0.001, 1234.5))) == ["$0.00", "under $0.01", "$1,234.50"]


def test_bytes_are_read_as_utf_8_alone():
    assert decoded(b"\xef\xbb\xbfcaf\xc3\xa9 caf\xe9") == "café caf\ufffd"
    with pytest.raises(UnicodeDecodeError):
        decoded(b"caf\xe9", strict=True)
