import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from miyabi_agents import markdown
from miyabi_agents.dependencies import named_in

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
    ("body", "numbers"),
    [
        ("Depends on #1", [1]),
        ("depends on: #1, #2 and #3. See #4", [1, 2, 3]),
        ("**Depends on:**\r\n- #5\r\n- #6\r\n\r\nLike #7", [5, 6]),
        ("Blocked by #8", [8]),
        ("It depends on the weather, see #9", []),
        ("Write `Depends on #1`\n```\nDepends on #2\n```", []),
    ],
)
def test_dependencies_are_read_as_people_write_them(body, numbers):
    assert named_in(body) == numbers
