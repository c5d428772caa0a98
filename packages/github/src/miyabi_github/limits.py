"""How much text a forge takes. One set of limits holds for all, so that a backlog can move between them."""

from collections.abc import Sequence

from miyabi_contract import Code, MiyabiError

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
LABEL_LIMIT = 50
STATUS_LIMIT = 140
LOG_TAIL = 20_000


def check_text(
    *, title: str | None = None, body: str = "", labels: Sequence[str] = (), title_limit: int = TITLE_LIMIT
) -> None:
    """Refuse, before anything is written, what a forge would refuse or cut without a word."""
    names = [("title", title, title_limit)] if title is not None else []
    names += [("label", label, LABEL_LIMIT) for label in labels]
    for what, text, limit in [*names, ("body", body, BODY_LIMIT)]:
        if len(text) > limit:
            raise MiyabiError(
                Code.INPUT_TOO_LARGE,
                f"The {what} has {len(text):,} characters; the limit is {limit:,}",
                suggestion=f"Shorten the {what}.",
                details={"limit": limit},
            )
        if what != "body" and not text.strip():
            raise MiyabiError(Code.INVALID_ARGUMENT, f"The {what} is empty")
        if what != "body" and "\0" in text:
            raise MiyabiError(Code.INVALID_ARGUMENT, f"The {what} holds a NUL character")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise MiyabiError(Code.INVALID_ARGUMENT, f"The {what} is not UTF-8 text") from error


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
