"""Append an engine's output to its transcript while it runs, without secrets."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from miyabi_contract import decoded
from miyabi_contract.secrets import is_secret_variable, redact

_OPEN_KEY = re.compile(r"^-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\r?\n(?:[\w+/=:, -]*\r?\n){0,200}\Z", re.M)


@contextmanager
def recording(
    path: Path | None, env: Mapping[str, str], heading: str
) -> Iterator[Callable[[bytes], None] | None]:
    """Yields what takes whole lines of output, or None without a `path`."""
    if path is None:
        yield None
        return
    spanning = [
        value.strip()
        for name, value in env.items()
        if is_secret_variable(name.upper()) and "\n" in value.strip()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    held = heading
    with path.open("ab", buffering=0) as file:

        def write() -> None:
            nonlocal held
            # Paid work must not end because nobody can follow it. The reply has all of it too.
            with suppress(OSError):
                file.write(redact(held, env).encode(errors="replace"))
            held = ""

        def record(lines: bytes) -> None:
            nonlocal held
            held += decoded(lines)
            if not _ends_inside_a_secret(held, spanning):
                write()

        try:
            yield record
        finally:
            write()


def _ends_inside_a_secret(text: str, spanning: list[str]) -> bool:
    """One of several lines is recognised only when it is whole."""
    key = _OPEN_KEY.search(text)
    starts = (secret[: end.end()] for secret in spanning for end in re.finditer("\n", secret))
    return bool(key and "-----END" not in key[0]) or text.endswith(tuple(starts))
