from datetime import UTC, datetime

import pytest

from miyabi_contract import Code
from miyabi_engines.failures import classify, reset_time

NOW = datetime(2026, 12, 30, 16, 0, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("Not logged in · Please run /login", Code.ENGINE_NOT_LOGGED_IN),
        ("unexpected status 401 Unauthorized: no", Code.ENGINE_NOT_LOGGED_IN),
        (
            "This client is no longer supported for Gemini Code Assist for individuals.",
            Code.ENGINE_NOT_LOGGED_IN,
        ),
        ("API key not valid. Please pass a valid API key.", Code.ENGINE_NOT_LOGGED_IN),
        (
            "Your access token could not be refreshed. Please log out and sign in again.",
            Code.ENGINE_NOT_LOGGED_IN,
        ),
        ("You've hit your session limit · resets 3pm (UTC)", Code.ENGINE_RATE_LIMITED),
        (
            "You\u2019ve hit your usage limit. Visit the settings to purchase more credits",
            Code.ENGINE_RATE_LIMITED,
        ),
        ("exceeded retry limit, last status: 429 Too Many Requests", Code.ENGINE_RATE_LIMITED),
        ("You have exhausted your capacity on this model.", Code.ENGINE_RATE_LIMITED),
        ("Credit balance is too low", Code.ENGINE_OUT_OF_BUDGET),
        ("You've hit your monthly spend limit.", Code.ENGINE_OUT_OF_BUDGET),
        ("Your workspace is out of credits. Add credits to continue.", Code.ENGINE_OUT_OF_BUDGET),
        ("Quota exceeded. Check your plan and billing details.", Code.ENGINE_OUT_OF_BUDGET),
        ("API Error: 500 at line 429 of request 401", Code.ENGINE_FAILED),
        ("Context limit reached", Code.ENGINE_FAILED),
    ],
)
def test_messages_are_told_apart(said, code):
    assert classify(said) is code


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("resets 5pm (UTC)", "2026-12-30 17:00:00"),
        ("resets 3:30pm (UTC)", "2026-12-31 15:30:00"),
        ("resets 4pm (UTC)", "2026-12-30 16:00:00"),
        ("resets 12am (America/New_York)", "2026-12-31 05:00:00"),
        ("resets Jan 2, 9am (UTC)", "2027-01-02 09:00:00"),
        ("Try again at 3:05 AM.", "2026-12-30 18:05:00"),
        ("or try again at Jan 2nd, 2027 12:05 PM.", "2027-01-02 03:05:00"),
        ("try again in 1 day 2 hours 3 minutes.", "2026-12-31 18:03:30"),
        ("Your quota will reset after 2h3m4s.", "2026-12-30 18:03:34"),
        ("Please retry in 29.5s.", "2026-12-30 16:00:59"),
        ("try again in 500ms", "2026-12-30 16:00:30"),
        ("resets Feb 31, 9am", None),
        ("Try again later.", None),
    ],
)
def test_reset_times_are_read(said, expected):
    moment = reset_time(said, NOW, "Asia/Tokyo")
    assert (moment and f"{moment:%Y-%m-%d %H:%M:%S}") == expected
