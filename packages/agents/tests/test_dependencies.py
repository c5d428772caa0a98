import pytest

from miyabi_agents.observing.dependencies import named_in


@pytest.mark.parametrize(
    ("body", "numbers"),
    [
        ("Depends on #1", [1]),
        ("depends on: #1, #2 and #3. See #4", [1, 2, 3]),
        ("**Depends on:**\r\n- #5\r\n- #6\r\n\r\nLike #7", [5, 6]),
        pytest.param(f"Depends on{' ' * 20_000}x\n" * 3 + "Depends on #2", [2], id="long runs of spaces"),
        ("Blocked by #8", [8]),
        ("It depends on the weather, see #9", []),
        ("Write `Depends on #1`\n```\nDepends on #2\n```", []),
    ],
)
def test_dependencies_are_read_as_people_write_them(body, numbers):
    assert named_in(body) == numbers
