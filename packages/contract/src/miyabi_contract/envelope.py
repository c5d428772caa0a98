"""The two envelopes. One result and one error render as either."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field

from miyabi_contract.errors import HttpContext, MiyabiError
from miyabi_contract.model import Model, Timestamp, omitted

Envelope = Literal["success", "ok"]
T = TypeVar("T")


class SkillsNotice(Model):
    installed: bool
    message: str


class UpdateNotice(Model):
    current: str
    latest: str
    message: str


class Notice(Model):
    skills: SkillsNotice | None = omitted()
    update: UpdateNotice | None = omitted()


class _Noticed(Model):
    notice: Notice | None = Field(default=None, alias="_notice", exclude_if=lambda value: value is None)


class Success(_Noticed, Generic[T]):
    success: Literal[True] = True
    data: T
    message: str
    timestamp: Timestamp


class Error(Model):
    type: Literal["general", "config", "validation", "network", "auth"]
    code: str
    param: str | None = omitted()
    message: str
    recoverable: bool
    suggestion: str
    details: dict[str, Any]


class Failure(Model):
    success: Literal[False] = False
    timestamp: Timestamp
    error: Error


class OkSuccess(_Noticed, Generic[T]):
    ok: Literal[True] = True
    data: T


class OkDetail(Model):
    """Snake case, as consumers of this envelope expect. Our own details follow the four fixed keys."""

    model_config = ConfigDict(alias_generator=None, extra="allow")

    status_code: int
    request_id: str
    method: str
    path: str


class OkError(Model):
    type: Literal["api", "validation", "auth", "network", "internal"]
    subtype: str
    param: str
    code: str
    message: str
    hint: str
    detail: OkDetail


class OkFailure(Model):
    ok: Literal[False] = False
    error: OkError


def success(
    data: Any, message: str, envelope: Envelope, now: datetime, notice: Notice | None = None
) -> Model:
    if envelope == "ok":
        return OkSuccess(data=data).but(notice=notice)
    return Success(data=data, message=message, timestamp=now).but(notice=notice)


def failure(error: MiyabiError, envelope: Envelope, now: datetime) -> Model:
    if envelope == "success":
        return Failure(timestamp=now, error=describe(error))
    http = error.http or HttpContext()
    request = {
        "status_code": http.status_code,
        "request_id": http.request_id,
        "method": http.method,
        "path": http.path,
    }
    body = {
        "type": error.kind.ok_type,
        "subtype": error.code.name.lower(),
        "param": error.param or "",
        "code": http.server_code,
        "message": error.message,
        "hint": error.suggestion,
        "detail": error.details | request,
    }
    return OkFailure(error=OkError.model_validate(body))


def describe(error: MiyabiError) -> Error:
    """An error as data, for the default envelope and for results that list several outcomes."""
    details = dict(error.details)
    if http := error.http:
        details |= {
            "statusCode": http.status_code,
            "requestId": http.request_id,
            "method": http.method,
            "path": http.path,
        }
    return Error.model_validate(
        {
            "type": error.kind.success_type,
            "code": error.code.name,
            "param": error.param,
            "message": error.message,
            "recoverable": error.code.recoverable,
            "suggestion": error.suggestion,
            "details": details,
        }
    )


def exit_code(error: MiyabiError, envelope: Envelope) -> int:
    return error.kind.ok_exit if envelope == "ok" else error.kind.success_exit
