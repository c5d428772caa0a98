from datetime import datetime, timedelta, timezone

import pytest

from miyabi_contract import (
    Code,
    HttpContext,
    Kind,
    MiyabiError,
    Model,
    Notice,
    Planned,
    SkillsNotice,
    Writes,
    exit_code,
    failure,
    omitted,
    plain,
    success,
)

NOW = datetime(2030, 1, 1, 9, 0, 0, 999, tzinfo=timezone(timedelta(hours=9)))
STAMP = "2030-01-01T00:00:00Z"
HTTP = HttpContext(422, "r-1", "POST", "/issues", "invalid")
REFUSED = MiyabiError(Code.API_ERROR, "No", suggestion="Try", param="--title", details={"n": 1}, http=HTTP)


class Thing(Model):
    issue_number: int
    closed_by: str | None = None
    note: str | None = omitted()


def test_a_result_renders_as_either_envelope():
    data = {"issueNumber": 1, "closedBy": None}
    assert plain(success(Thing(issue_number=1), "Done", "ok", NOW)) == {"ok": True, "data": data}
    assert plain(success(Thing(issue_number=1), "Done", "success", NOW)) == {
        "success": True,
        "data": data,
        "message": "Done",
        "timestamp": STAMP,
    }


@pytest.mark.parametrize("envelope", ["success", "ok"])
def test_a_notice_rides_beside_the_data(envelope):
    notice = Notice(skills=SkillsNotice(installed=True, message="Stale"))
    found = plain(success([], "", envelope, NOW, notice))
    assert found["_notice"] == {"skills": {"installed": True, "message": "Stale"}}


def test_a_failure_in_the_default_envelope():
    assert plain(failure(REFUSED, "success", NOW)) == {
        "success": False,
        "timestamp": STAMP,
        "error": {
            "type": "general",
            "code": "API_ERROR",
            "param": "--title",
            "message": "No",
            "recoverable": True,
            "suggestion": "Try",
            "details": {"n": 1, "statusCode": 422, "requestId": "r-1", "method": "POST", "path": "/issues"},
        },
    }


def test_a_failure_in_the_ok_envelope():
    assert plain(failure(REFUSED, "ok", NOW)) == {
        "ok": False,
        "error": {
            "type": "api",
            "subtype": "api_error",
            "param": "--title",
            "code": "invalid",
            "message": "No",
            "hint": "Try",
            "detail": {"status_code": 422, "request_id": "r-1", "method": "POST", "path": "/issues", "n": 1},
        },
    }


@pytest.mark.parametrize(
    ("code", "default", "ok"),
    [
        (Code.CONFLICT, ("general", 1), ("api", 1)),
        (Code.INTERNAL_ERROR, ("general", 1), ("internal", 5)),
        (Code.MISSING_GITHUB_TOKEN, ("config", 2), ("auth", 3)),
        (Code.INVALID_CONFIG, ("config", 2), ("validation", 2)),
        (Code.UNKNOWN_FLAG, ("validation", 3), ("validation", 2)),
        (Code.RATE_LIMITED, ("network", 4), ("network", 4)),
        (Code.AUTH_INVALID_TOKEN, ("auth", 5), ("auth", 3)),
    ],
)
def test_each_kind_has_its_type_and_exit_code(code, default, ok):
    error = MiyabiError(code, "No")
    for envelope, expected in (("success", default), ("ok", ok)):
        assert (plain(failure(error, envelope, NOW))["error"]["type"], exit_code(error, envelope)) == expected


def test_an_error_may_keep_its_code_under_another_kind():
    assert exit_code(MiyabiError(Code.AGENT_EXECUTION_FAILED, "No", kind=Kind.INPUT), "success") == 3


def test_every_code_suggests_something_and_only_two_are_beyond_retrying():
    errors = [plain(failure(MiyabiError(code, "No"), "success", NOW))["error"] for code in Code]
    assert all(error["suggestion"] and "param" not in error for error in errors)
    assert {error["code"] for error in errors if not error["recoverable"]} == {
        "OUTCOME_UNKNOWN",
        "INTERNAL_ERROR",
    }


@pytest.mark.parametrize("dry_run", [True, False])
def test_only_a_dry_run_holds_a_write_back_and_notes_it(dry_run):
    writes = Writes(dry_run)
    assert writes.allow(Planned(kind="file", path="a")) is not dry_run
    assert plain(writes.planned) == ([{"kind": "file", "path": "a"}] if dry_run else [])
