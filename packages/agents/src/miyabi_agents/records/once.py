"""Create something on the forge exactly once, whatever crashes or gets lost."""

from collections.abc import Callable
from typing import TypeVar

from miyabi_contract import Code, MiyabiError

T = TypeVar("T")


def create_once(
    create: Callable[[], T], find: Callable[[], T | None], settle: Callable[[], None], *, reconcile: str
) -> T:
    """Send the write; if its outcome is unknown, read back before sending it one more time.

    The caller has stored its intent, so that after a crash its successor starts with `look_for`.
    `reconcile` is the command that does so.
    """
    for _ in range(2):
        try:
            return create()
        except MiyabiError as error:
            if error.code not in (Code.OUTCOME_UNKNOWN, Code.CONFLICT):
                raise
            if (found := look_for(find, settle)) is not None:
                return found
            if error.code is Code.CONFLICT:
                raise
            unknown = error
    unknown.suggestion = f"Run `{reconcile}`; it reads the forge back before it writes again."
    raise unknown


def look_for(find: Callable[[], T | None], settle: Callable[[], None]) -> T | None:
    """Lists lag writes, so absence counts only once `settle` has waited that out."""
    if (found := find()) is not None:
        return found
    settle()
    return find()
