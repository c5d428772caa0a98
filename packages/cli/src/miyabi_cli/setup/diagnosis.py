"""What `doctor` says of one prerequisite."""

from typing import Literal, NamedTuple

from miyabi_contract import Model, omitted

Status = Literal["ok", "warning", "failed", "skipped"]


class Finding(NamedTuple):
    """What an examination found. With a `fix`, it is a warning."""

    message: str
    fix: str | None = None


class Diagnosis(Model):
    """`code` is the error code that a command would fail with."""

    name: str
    status: Status
    message: str
    fix: str | None = omitted()
    code: str | None = omitted()
