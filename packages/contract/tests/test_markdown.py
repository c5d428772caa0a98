import re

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
