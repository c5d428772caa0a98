import re

import pytest
from hypothesis import given, strategies as st

from miyabi_contract import markdown

PIECES = [
    "@",
    "name",
    "Closes",
    "fixed:",
    " ",
    "\n",
    "#1",
    "a/b#2",
    "<!--",
    " miyabi:status 1 -->",
    "`",
    "```",
    "\x1b",
    "<",
    "[",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(
    texts, st.sampled_from([markdown.plain, markdown.prose, markdown.inline, markdown.code, markdown.fenced])
)
def test_no_text_closes_an_issue_forges_a_marker_or_drives_a_terminal(text, render):
    shown = render(text)
    assert not re.search(r"\b(closes|fixed):? +(a/b)?#\d", shown, re.I)
    assert ("<!--" in shown, "\x1b" in shown) == (False, False)


@given(texts)
def test_prose_mentions_no_one_and_opens_no_tag(text):
    assert not re.search(r"(?<!\w)@\w|<", markdown.prose(text))


@given(texts)
def test_no_text_closes_its_fence(text):
    fence, *inside, last = markdown.fenced(text).split("\n")
    assert fence == f"{last}text"
    assert last not in "\n".join(inside)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Why\n\n- **a** `List<T> @x`\n- [ ] b", "## Why\n\n- **a** `List<T> @x`\n- [ ] b"),
        ("![a](u) <img src=u> &#64;x @y", "!\\[a](u) &lt;img src=u> &amp;#64;x @\u2060y"),
        ("\\`<b>` | `a|<b>`", "\\\\`<b>` | \\`a|&lt;b>\\`"),
        ("http://a.example/`<b>` www.a.example/`<b>`", "http://a.example/ `<b>` www.a.example/ `<b>`"),
        ("http://a.example `<b>` (`<b>`)", "http://a.example `<b>` (`<b>`)"),
        ("a\n~~~py\n<b>\nfixes #1", "a\n\n```py\n<b>\nf\u2060ixes #1\n```"),
    ],
)
def test_an_engines_markdown_keeps_its_form_and_gains_no_link_or_html(text, expected):
    assert markdown.formatted(text) == expected
