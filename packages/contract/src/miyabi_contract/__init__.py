"""Envelopes, error codes, output formats and progress events, for any command-line tool.

There is one exception, `MiyabiError`. Its `Code` says what happened; the code's `Kind` gives the exit code.
"""

from miyabi_contract.envelope import (
    Envelope,
    Error,
    Failure,
    Notice,
    OkFailure,
    OkSuccess,
    SkillsNotice,
    Success,
    UpdateNotice,
    describe,
    exit_code,
    failure,
    success,
)
from miyabi_contract.errors import Code, HttpContext, Kind, MiyabiError
from miyabi_contract.events import Event, Level, Sink, ignore
from miyabi_contract.model import Model, Timestamp, iso, omitted
from miyabi_contract.output import Format, Output, choose_format, plain
from miyabi_contract.text import counted, decoded, dollars, one_line, outline, printable, table, to_json
from miyabi_contract.writes import Plannable, Planned, Writes

__all__ = [
    "Code",
    "Envelope",
    "Error",
    "Event",
    "Failure",
    "Format",
    "HttpContext",
    "Kind",
    "Level",
    "MiyabiError",
    "Model",
    "Notice",
    "OkFailure",
    "OkSuccess",
    "Output",
    "Plannable",
    "Planned",
    "Sink",
    "SkillsNotice",
    "Success",
    "Timestamp",
    "UpdateNotice",
    "Writes",
    "choose_format",
    "counted",
    "decoded",
    "describe",
    "dollars",
    "exit_code",
    "failure",
    "ignore",
    "iso",
    "omitted",
    "one_line",
    "outline",
    "plain",
    "printable",
    "success",
    "table",
    "to_json",
]
