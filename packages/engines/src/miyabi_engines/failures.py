"""Tell from what an agent's CLI says why it stopped, and when it can go on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from miyabi_contract import Code, one_line
from miyabi_contract.secrets import redact
from miyabi_engines.driver import Call
from miyabi_engines.seam import EngineError, Reply
from miyabi_workspace import Finished

# Waiting does not help with these, although most of them come as HTTP 429.
_NO_CREDIT = re.compile(
    r"credit balance is too low|out of credits|insufficient_quota|quota exceeded\. check your plan"
    r"|spend(ing)? (cap|limit)|credits are depleted|requires usage credits|(status|error):? 402",
    re.IGNORECASE,
)
_LIMITED = re.compile(
    r"(hit|reached) your [\w' -]{0,30}limit|(usage|hour|weekly) limit reached"
    r"|out of extra usage|rate.?limit|too many requests"
    r"|resource.exhausted|exhausted your|exceeded your current quota|quota exceeded|(status|error):? 429",
    re.IGNORECASE,
)
_LOGGED_OUT = re.compile(
    r"not logged in|/login|(log|sign) ?in again|failed to authenticate|authentication (required|failed)"
    r"|unauthori[sz]ed|unauthenticated|(invalid|incorrect) api.key|api key (is )?(not valid|missing|expired)"
    r"|token (has expired|could not be refreshed)|missing environment variable|(status|error):? 401"
    r"|no longer supported for gemini code assist|ineligibletier|requires setting the google_cloud_project"
    r"|could not load (credentials|the default credentials)",
    re.IGNORECASE,
)
_BY_STATUS = {401: Code.ENGINE_NOT_LOGGED_IN, 402: Code.ENGINE_OUT_OF_BUDGET, 429: Code.ENGINE_RATE_LIMITED}
_STATE = {
    Code.ENGINE_NOT_LOGGED_IN: "is not logged in",
    Code.ENGINE_OUT_OF_BUDGET: "is out of credit",
    Code.ENGINE_RATE_LIMITED: "has reached a usage limit",
    Code.ENGINE_FAILED: "failed",
}

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_AMOUNT = r"(\d{1,6}(?:\.\d+)?) ?(ms|[dhms])[a-z]*"
_AFTER = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_AMOUNT},? ?)+)", re.IGNORECASE)
_AT = re.compile(
    rf"(?:again|resets?)(?: at)? (?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)[a-z]*,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)


def timed_out(call: Call, reply: Reply) -> EngineError:
    message = f"The {call.settings.name} engine was stopped after {call.settings.timeout:g} s"
    return EngineError(Code.ENGINE_TIMEOUT, message, reply)


def over_budget(call: Call, reply: Reply) -> EngineError:
    message = f"The {call.settings.name} engine spent what was left of the budget"
    return EngineError(Code.BUDGET_EXCEEDED, message, reply)


def check_ending(call: Call, done: Finished, reply: Reply) -> None:
    """Raise if it was we who ended the program."""
    if done.exceeded:
        raise over_limit(call, done.exceeded, reply)
    if done.timed_out:
        raise with_refusal(call, timed_out(call, reply), done.refused)


def over_limit(call: Call, exceeded: str, reply: Reply) -> EngineError:
    message = f"The {call.settings.name} engine {exceeded}"
    return EngineError(
        Code.ENGINE_FAILED, message, reply, suggestion="If the work needs more, raise that limit."
    )


def with_refusal(call: Call, error: EngineError, refused: Sequence[str]) -> EngineError:
    """A failure with no known cause may come from a host that was refused."""
    if refused and error.code in (Code.ENGINE_FAILED, Code.ENGINE_TIMEOUT):
        error.suggestion = call.runner.refusal(refused)
    return error


def last_words(call: Call, output: str) -> str:
    # Redacted first, or the cut could leave half a secret that no longer matches.
    return one_line(redact(output, call.runner.env).strip()[-500:]) or "it printed nothing"


def failure(
    call: Call,
    said: str,
    reply: Reply,
    *,
    login: str | None,
    status: int | None = None,
    reset_at: datetime | None = None,
    untouched: bool = False,
    refused: Sequence[str] = (),
) -> EngineError:
    """`said` is the CLI's own error, never the model's prose. `login` says how to log in.

    `untouched` means that the model said nothing, so that a refusal by the provider cost nothing.
    """
    code = classify(said, status)
    if untouched and code is not Code.ENGINE_FAILED and not reply.input_tokens:
        reply = replace(reply, usd=0)
    if code is not Code.ENGINE_RATE_LIMITED:
        reset_at = None
    elif reset_at is None:
        reset_at = reset_time(said, datetime.now(UTC), call.runner.env.get("TZ"))
    suggestion = login if code is Code.ENGINE_NOT_LOGGED_IN else None
    if code is Code.ENGINE_RATE_LIMITED and reset_at is None:
        suggestion = "Try again in a few minutes; no attempt was used."
    program = Path(call.settings.command[0]).name
    message = f"The engine ({program}) {_STATE[code]}: {last_words(call, said)}"
    return with_refusal(
        call, EngineError(code, message, reply, suggestion=suggestion, reset_at=reset_at), refused
    )


def classify(said: str, status: int | None = None) -> Code:
    if _NO_CREDIT.search(said):
        return Code.ENGINE_OUT_OF_BUDGET
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if _LOGGED_OUT.search(said):
        return Code.ENGINE_NOT_LOGGED_IN
    return Code.ENGINE_RATE_LIMITED if _LIMITED.search(said) else Code.ENGINE_FAILED


def reset_time(said: str, now: datetime, local_zone: str | None = None) -> datetime | None:
    """From "retry in 2h3m", "resets 3pm (Asia/Tokyo)", "try again at Jan 2nd, 2027 3:05 PM" and the like."""
    if after := _AFTER.search(said):
        amounts = re.findall(_AMOUNT, after[1].lower())
        return now + timedelta(seconds=sum(float(count) * _UNITS[unit] for count, unit in amounts))
    if not (at := _AT.search(said)):
        return None
    here = now.astimezone(_zone(at["zone"] or local_zone))
    hour = int(at["hour"]) % 12 + 12 * (at["half"].lower() == "p")
    try:
        moment = here.replace(hour=hour, minute=int(at["minute"] or 0), second=0, microsecond=0)
        if at["month"]:
            month = _MONTHS.index(at["month"].lower()) + 1
            moment = moment.replace(
                int(at["year"] or here.year + (month < here.month)), month, int(at["day"])
            )
    except ValueError:
        return None
    # The seconds are cut off, so this very minute means now and not tomorrow.
    if not at["month"] and moment < here - timedelta(minutes=1):
        moment += timedelta(days=1)
    return moment.astimezone(UTC)


def _zone(name: str | None) -> tzinfo | None:
    """None is this machine's zone, which the engine shares."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError):
        return None
